"use strict";
// Only one page of rows is ever built, so the file's length costs nothing but its parsing.
const PAGE_SIZE = 100;
const $ = (id) => document.getElementById(id);
const range = (start, end) => Array.from({ length: end - start }, (_, n) => start + n);
const number = (value) => value.toLocaleString("en");
const folded = (text) => text.normalize().toLowerCase();

const blocks = [...document.querySelectorAll("script[type]")].map((script) => JSON.parse(script.textContent));
const sentences = blocks.flatMap((data) => data.id.map((_, i) => ({ data, i })));
let matching = sentences; // those that the search finds, in the chosen order
let page = 0;
let openMark = null; // the word whose alternatives are shown
// Each sentence has the threshold of its head, until the slider sets one for all.
let sliderThreshold = null;
const thresholds = [...new Set(blocks.flatMap((data) => data.threshold))].sort();

// 1 for a doubtful word, and 2 for one under half the threshold. A word with no figure is not marked.
function doubt(data, word) {
  const p = data.p[word];
  return sliderThreshold === null || p === null ? data.doubt[word] : (p < sliderThreshold) + (p < sliderThreshold / 2);
}

// Makes an element. Strings become text nodes, never markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// The direction of most of the text's words: dir="auto" would take Arabic that starts with a brand's name for English.
function direction(text) {
  const rightToLeft = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
  const words = text.replace(/<[^<>]*>/g, " ").match(/[\p{L}\p{M}]+/gu) ?? [];
  return 2 * words.filter((word) => rightToLeft.test(word)).length >= Math.max(words.length, 1) ? "rtl" : "ltr";
}

// Spans count code points, and JavaScript's strings do not.
function slicer(text) {
  const characters = [...text];
  return (start, end) => characters.slice(start, end).join("");
}

function translation({ data, i }) {
  const slice = slicer(data.text[i]);
  const cell = element("div", { className: "translation", dir: direction(data.text[i]) });
  let offset = 0;
  for (const word of range(data.words[i], data.words[i + 1]).filter((index) => doubt(data, index))) {
    const className = `doubt${doubt(data, word)}`;
    const mark = element("span", { className, role: "button", tabIndex: 0, ariaExpanded: "false" });
    mark.append(slice(data.start[word], data.end[word]));
    mark.alternatives = () => alternatives(data, i, word);
    cell.append(slice(offset, data.start[word]), mark);
    offset = data.end[word];
  }
  cell.append(slice(offset));
  return element("td", { dir: cell.dir }, cell, ...findings({ data, i }));
}

// The source's cell. It marks doubtful source words and the spans of findings; of two that overlap, the first.
function source({ data, i }) {
  const text = data.source[i] ?? "", slice = slicer(text), cell = element("td", { dir: direction(text) });
  const spans = range(data.findings[i], data.findings[i + 1])
    .map((n) => [data.finding_source_start[n], data.finding_source_end[n]])
    .concat(data.doubtful_source_spans[i] ?? [])
    .sort(([a], [b]) => a - b);
  let offset = 0;
  for (const [start, end] of spans) {
    if (start < offset || start === end) continue;
    cell.append(slice(offset, start), element("mark", {}, slice(start, end)));
    offset = end;
  }
  cell.append(slice(offset));
  return cell;
}

function findings({ data, i }) {
  const items = range(data.findings[i], data.findings[i + 1]).map((n) => {
    const label = data.finding_critical[n] ? "Critical" : "Hint";
    return element("li", { className: label.toLowerCase() },
      element("strong", {}, `${label} (${data.finding_kind[n]}): `), data.finding_message[n]);
  });
  return items.length ? [element("ul", { className: "findings", dir: "ltr" }, ...items)] : [];
}

function row({ data, i }) {
  return element("tr", {},
    element("td", { className: "quiet" }, data.key[i] ?? data.id[i] + 1),
    source({ data, i }),
    translation({ data, i }),
    element("td", { className: "number" }, data.figure[i] ?? (data.confidence[i] < 0 ? "–" : data.confidence[i].toFixed(2))));
}

function alternatives(data, i, word) {
  const slice = slicer(data.text[i]), start = data.start[word], dir = direction(data.text[i]);
  const items = range(data.alternatives[i], data.alternatives[i + 1])
    .filter((n) => data.alternative_start[n] <= start && start < data.alternative_end[n])
    .map((n) => element("li", {},
      element("bdi", { dir },
        element("del", { dir }, slice(data.alternative_start[n], data.alternative_end[n])), " ",
        data.alternative_text[n] ? element("ins", { dir }, data.alternative_text[n]) : element("em", { dir: "ltr" }, "left out")),
      element("small", {}, `${Math.round(100 * data.alternative_share[n]) || "under 1"}% of the list`)));
  return [
    element("small", {}, `P(correct) ${data.p[word].toFixed(3)}`),
    items.length ? element("ul", {}, ...items) : element("p", {}, "The list offers nothing else."),
  ];
}

function toggle(mark) {
  if (openMark) openMark.ariaExpanded = "false";
  openMark = mark?.alternatives && mark !== openMark ? mark : null;
  $("offers").replaceChildren(...(openMark?.alternatives() ?? []));
  if (!openMark) return;
  openMark.ariaExpanded = "true";
  const box = openMark.getBoundingClientRect(), room = document.documentElement.clientWidth - $("offers").offsetWidth - 8;
  $("offers").style.left = `${scrollX + Math.max(0, Math.min(box.left, room))}px`;
  $("offers").style.top = `${scrollY + box.bottom + 6}px`;
  $("offers").scrollIntoView({ block: "nearest" });
}

function draw() {
  const visible = matching.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE), last = page * PAGE_SIZE + visible.length;
  const count = (test) => number(blocks.reduce((sum, data) => sum + data.p.filter((_, word) => test(data, word)).length, 0));
  toggle(null);
  $("rows").replaceChildren(...visible.map(row));
  $("level").value = (sliderThreshold === null ? thresholds : [sliderThreshold]).map((value) => value.toFixed(2)).join(" or ");
  $("count").textContent = `${count(doubt)} of ${count(() => true)} words`;
  $("place").textContent = last ? `${number(page * PAGE_SIZE + 1)}–${number(last)} of ${number(matching.length)}` : "No sentences";
  $("previous").disabled = page === 0;
  $("next").disabled = last === matching.length;
}

function goToPage(index) {
  page = index;
  draw();
  scrollTo(0, 0);
}

function filterAndSort() {
  const wanted = folded($("find").value), sign = Number($("order").value);
  matching = sentences
    .filter(({ data, i }) => !wanted || folded([data.key[i], data.source[i], data.text[i]].join("\n")).includes(wanted))
    .sort((a, b) => sign * (a.data.confidence[a.i] - b.data.confidence[b.i]));
  goToPage(0);
}

$("controls").before($("notices"));
$("threshold").value = thresholds[0] ?? 0.5;
$("threshold").oninput = () => {
  sliderThreshold = $("threshold").valueAsNumber;
  draw();
};
$("order").onchange = $("find").oninput = filterAndSort;
$("previous").onclick = () => goToPage(page - 1);
$("next").onclick = () => goToPage(page + 1);
document.onclick = ({ target }) => { if (!$("offers").contains(target)) toggle(target); };
document.onkeydown = (event) => {
  if (event.key === "Escape") toggle(null);
  if (event.target.alternatives && ["Enter", " "].includes(event.key)) {
    event.preventDefault();
    toggle(event.target);
  }
};
document.body.classList.toggle("sourceless", blocks.every((data) => data.source[0] === null));
draw();
