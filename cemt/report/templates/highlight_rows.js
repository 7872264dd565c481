// One sentence's row, and the alternatives to its words.
// Each sentence has the threshold of its head, until the slider sets one for all.
let sliderThreshold = null;

// 1 for a doubtful word, and 2 for one under half the threshold. A word with no figure is not marked.
function doubt(data, word) {
  const p = data.p[word];
  return sliderThreshold === null || p === null ? data.doubt[word] : (p < sliderThreshold) + (p < sliderThreshold / 2);
}

const doubtfulWords = ({ data, i }) => range(data.words[i], data.words[i + 1]).filter((word) => doubt(data, word));
const button = (label, onclick, properties = {}) => element("button", { type: "button", onclick, ...properties }, label);

function translation(sentence) {
  const { data, i } = sentence, dir = data.direction[i];
  const marks = doubtfulWords(sentence).map((word) => ({
    start: data.start[word],
    end: data.end[word],
    wrap: (text) => element("span", { className: `doubt${doubt(data, word)}`, role: "button", ariaExpanded: "false", sentence, word }, text),
  }));
  return element("div", { className: "translation", dir }, ...marked(data.text[i], dir, marks));
}

// The source's cell marks doubtful source words, and the spans of findings.
function source({ data, i }) {
  const marks = range(data.findings[i], data.findings[i + 1])
    .map((n) => [data.finding_source_start[n], data.finding_source_end[n]])
    .concat(data.doubtful_source_spans[i] ?? [])
    .sort(([a], [b]) => a - b)
    .map(([start, end]) => ({ start, end, wrap: (text) => element("mark", {}, text) }));
  const dir = data.source_direction[i];
  return element("td", { className: "source", dir }, ...marked(data.source[i] ?? "", dir, marks));
}

// Why the sentence is doubted: its findings, the source words that seem untranslated, or else the model's own doubt.
function reasons(sentence) {
  const { data, i } = sentence, found = range(data.findings[i], data.findings[i + 1]);
  const items = found.map((n) => {
    const label = data.finding_critical[n] ? "Critical" : "Hint";
    return element("li", { className: label.toLowerCase() },
      element("strong", {}, `${label} (${data.finding_kind[n]}): `), ...message(data.finding_message[n]));
  });
  const lines = [], spans = data.doubtful_source_spans[i] ?? [], slice = slicer(data.source[i] ?? "");
  if (spans.length) {
    lines.push(message(`Perhaps left out or mistranslated: ${spans.map((span) => `“${slice(...span)}”`).join(", ")}.`));
  }
  if (data.doubted[i] && !found.some((n) => data.finding_critical[n])) {
    const why = data.figure[i] === "–" ? "There is nothing to judge it by."
      : `The model doubts ${doubtfulWords(sentence).length ? "it, above all the marked words" : "the sentence as a whole"}.`;
    lines.push([why]);
  }
  return [
    ...(items.length ? [element("ul", { className: "findings", dir: "ltr" }, ...items)] : []),
    ...lines.map((line) => element("p", { className: "reason", dir: "ltr" }, ...line)),
  ];
}

function actions(sentence) {
  const { data, i, reviewed } = sentence, verdict = decision(sentence), dir = data.direction[i];
  const buttons = verdict
    ? [element("strong", {}, verdict === "accepted" ? "✓ Accepted" : "✎ Corrected"), button("Edit", () => edit(sentence)), button("Undo", () => settle(sentence, null))]
    : [button("Accept", () => accept(sentence), { disabled: !data.text[i].trim() }), button("Edit", () => edit(sentence))];
  const correction = verdict === "corrected" ? [element("div", { className: "correction", dir }, ...marked(reviewed, dir))] : [];
  return element("div", { className: "decision" }, ...correction, element("div", { className: "actions", dir: "ltr" }, ...buttons));
}

// Typing is kept as it goes. Cancelling goes back to the decision from before.
function editor(sentence, value) {
  const { data, i } = sentence, before = sentence.reviewed ?? null;
  const field = element("textarea", { value, dir: data.direction[i], rows: 2, ariaLabel: "Your translation" });
  const text = () => (field.value.trim() ? field.value : before);
  field.oninput = () => {
    decide(sentence, field.value === data.text[i] ? before : text()); // Only “Done” accepts.
    showCounts();
  };
  field.onkeydown = (event) => {
    if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
    event.preventDefault();
    settle(sentence, event.key === "Enter" ? text() : before);
  };
  const buttons = [button("Done", () => settle(sentence, text())), button("Cancel", () => settle(sentence, before))];
  return element("div", { className: "decision" }, field, element("div", { className: "actions", dir: "ltr" }, ...buttons));
}

function row(sentence) {
  const { data, i } = sentence;
  const [file, part, segment] = placeOf(data, i);
  const place = [data.key[i] !== data.source[i] && data.key[i], segment && `segment ${segment}`, part, file].filter(Boolean);
  const figure = data.figure[i] ?? (data.confidence[i] < 0 ? "–" : data.confidence[i].toFixed(2));
  sentence.row = element("tr", { sentence, className: decision(sentence) ?? "" },
    element("td", { className: "quiet" }, data.id[i], ...place.map((title) => element("small", { title }, element("bdi", {}, title)))),
    source(sentence),
    element("td", { dir: data.direction[i] }, translation(sentence), ...reasons(sentence), actions(sentence)),
    element("td", { className: data.doubted[i] ? "number doubted" : "number" }, figure, ...(data.doubted[i] ? [element("small", {}, "doubted")] : [])));
  setTabStops(sentence.row, false);
  return sentence.row;
}

// Tab reaches one row and what is in it. The arrow keys go from row to row.
function setTabStops(node, isCurrent) {
  for (const stop of [node, ...node.querySelectorAll("button, [role=button]")]) stop.tabIndex = isCurrent ? 0 : -1;
}

function alternatives({ sentence, word }) {
  const { data, i } = sentence, slice = slicer(data.text[i]), dir = data.direction[i];
  const items = range(data.alternatives[i], data.alternatives[i + 1])
    .filter((n) => data.alternative_start[n] <= data.start[word] && data.start[word] < data.alternative_end[n])
    .map((n) => {
      const start = data.alternative_start[n], end = data.alternative_end[n], text = data.alternative_text[n];
      const before = text ? slice(0, start) : slice(0, start).replace(/ $/, "");
      const label = element("bdi", { dir },
        element("del", { dir }, ...marked(slice(start, end), dir)), " ",
        text ? element("ins", { dir }, ...marked(text, dir)) : element("em", { dir: "ltr" }, "left out"));
      // The spans are those of the machine's text, so an alternative never overwrites a correction.
      const use = button(label, () => edit(sentence, (before + text + slice(end)).replace(/^ /, "")), { disabled: decision(sentence) === "corrected" });
      return element("li", {}, use, element("small", {}, `${Math.round(100 * data.alternative_share[n]) || "under 1"}% of the list`));
    });
  return [
    element("header", {}, element("small", {}, `P(correct) ${data.p[word].toFixed(3)}`), button("×", closeAlternatives, { ariaLabel: "Close" })),
    items.length ? element("ul", {}, ...items) : element("p", {}, "No other translation offers anything else."),
  ];
}
