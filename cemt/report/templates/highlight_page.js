// Paging, searching and the keyboard. Only one page of rows is built, so the file's length costs only its parsing.
const PAGE_SIZE = 100;
const SHOWN = {
  all: () => true,
  doubted: ({ data, i }) => data.doubted[i],
  open: (sentence) => !decision(sentence),
  decided: decision,
};
const thresholds = [...new Set(blocks.flatMap((data) => data.threshold))].sort();
const offers = $("offers");
let matching = sentences; // those that the search finds, in the chosen order
let page = 0;
let current = null; // the row that Tab reaches
let openMark = null; // the word whose alternatives are shown

function makeCurrent(node) {
  if (current && current !== node) setTabStops(current, false);
  current = node;
  if (node) setTabStops(node, true);
}

function settle(sentence, text) {
  decide(sentence, text);
  showAlternatives(null);
  sentence.row.replaceWith(row(sentence));
  sentence.row.focus();
  showCounts();
}

function accept(sentence) {
  settle(sentence, sentence.data.text[sentence.i]);
  sentence.row.nextElementSibling?.focus({ preventScroll: !matchMedia("(hover)").matches });
}

function edit(sentence, value = sentence.reviewed ?? sentence.data.text[sentence.i]) {
  showAlternatives(null);
  sentence.row.querySelector(".decision").replaceWith(editor(sentence, value));
  sentence.row.querySelector("textarea").focus();
}

function showAlternatives(mark) {
  if (openMark) openMark.ariaExpanded = "false";
  openMark = mark;
  offers.hidden = !mark;
  offers.replaceChildren(...(mark ? alternatives(mark) : []));
  if (!mark) return;
  mark.ariaExpanded = "true";
  const box = mark.getBoundingClientRect(), room = document.documentElement.clientWidth - offers.offsetWidth - 8;
  offers.style.left = `${scrollX + Math.max(0, Math.min(box.left, room))}px`;
  offers.style.top = `${scrollY + box.bottom + 6}px`;
  offers.focus({ preventScroll: true });
  offers.scrollIntoView({ block: "nearest" });
}

function closeAlternatives() {
  openMark?.focus();
  showAlternatives(null);
}

function showCounts() {
  const sum = (count) => number(matching.reduce((total, sentence) => total + count(sentence), 0));
  const words = sum(({ data, i }) => data.words[i + 1] - data.words[i]), decided = sentences.filter(decision).length;
  $("count").textContent = `${sum(SHOWN.doubted)} of ${number(matching.length)} sentences are doubted, and ${sum((sentence) => doubtfulWords(sentence).length)} of ${words} words.`;
  $("progress").textContent = `${number(decided)} of ${number(sentences.length)} reviewed`;
  $("save").disabled = $("forget").disabled = !decided;
}

function draw(shown = matching.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE)) {
  const last = Math.min((page + 1) * PAGE_SIZE, matching.length), rows = document.createDocumentFragment();
  showAlternatives(null);
  for (const sentence of shown) rows.append(row(sentence));
  $("rows").replaceChildren(rows);
  makeCurrent($("rows").firstElementChild);
  $("level").value = (sliderThreshold === null ? thresholds : [sliderThreshold]).map((value) => value.toFixed(2)).join(" or ");
  for (const [previous, place, next] of [...document.querySelectorAll(".pager")].map((pager) => pager.children)) {
    place.textContent = `Page ${number(page + 1)} of ${number(Math.ceil(matching.length / PAGE_SIZE) || 1)}`;
    previous.disabled = page === 0;
    next.disabled = last === matching.length;
  }
  showCounts();
}

function goToPage(index) {
  page = index;
  draw();
  scrollTo(0, 0);
}

function isFound(sentence, wanted) {
  const { data, i } = sentence;
  sentence.folded ??= folded([data.key[i], ...placeOf(data, i), data.source[i], data.text[i]].join("\0"));
  return sentence.folded.includes(wanted) || folded(sentence.reviewed ?? "").includes(wanted);
}

function filterAndSort() {
  const wanted = folded($("find").value), sign = Number($("order").value);
  matching = sentences
    .filter((sentence) => SHOWN[$("show").value](sentence) && (!wanted || isFound(sentence, wanted)))
    .sort((a, b) => sign * (a.data.confidence[a.i] - b.data.confidence[b.i]));
  goToPage(0);
}

function onRowKey(event) {
  const node = event.target.closest("tr"), { sentence } = node;
  const action = {
    ArrowDown: () => node.nextElementSibling?.focus(),
    ArrowUp: () => node.previousElementSibling?.focus(),
    a: () => decision(sentence) || !sentence.data.text[sentence.i].trim() || accept(sentence),
    e: () => edit(sentence),
    ...(event.target.role === "button" ? { Enter: () => showAlternatives(event.target), " ": () => showAlternatives(event.target) } : {}),
  }[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (!action || event.target.tagName === "TEXTAREA" || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

$("controls").before($("notices"));
$("threshold").value = thresholds[0] ?? 0.5;
$("threshold").oninput = () => {
  sliderThreshold = $("threshold").valueAsNumber;
  draw();
};
$("order").onchange = $("show").onchange = $("find").oninput = filterAndSort;
$("save").onclick = saveTable;
$("forget").onclick = () => {
  if (!confirm("Remove this page's decisions and edits from the browser? A table that you have saved stays.")) return;
  for (const sentence of sentences.filter(decision)) decide(sentence, null);
  isSaved = true;
  draw();
};
for (const pager of document.querySelectorAll(".pager")) {
  pager.firstElementChild.onclick = () => goToPage(page - 1);
  pager.lastElementChild.onclick = () => goToPage(page + 1);
}
$("rows").addEventListener("focusin", ({ target }) => makeCurrent(target.closest("tr")));
$("rows").onkeydown = onRowKey;
document.onclick = ({ target }) => {
  if (target.isConnected && !offers.contains(target)) showAlternatives(target.role === "button" && target !== openMark ? target : null);
};
document.onkeydown = ({ key }) => { if (key === "Escape") closeAlternatives(); };
window.onbeforeprint = () => draw(matching);
window.onafterprint = () => draw();
matchMedia("print").onchange = ({ matches }) => draw(matches ? matching : undefined);
window.onbeforeunload = (event) => { if (!isKept && !isSaved) event.preventDefault(); };
window.onstorage = () => { // Another tab has decided something.
  loadDecisions();
  draw();
};
document.body.classList.toggle("sourceless", blocks.every((data) => data.source[0] === null));
document.body.classList.toggle("keyed", PLACE.length > 0 || sentences.some(({ data, i }) => data.key[i]));
loadDecisions();
draw();
