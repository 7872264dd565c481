"use strict";
// Only one page of rows is ever built, so the file's length costs nothing but its parsing.
const PAGE = 100;
const $ = (id) => document.getElementById(id);
const range = (start, end) => Array.from({ length: end - start }, (_, n) => start + n);
const number = (value) => value.toLocaleString("en");
const folded = (text) => text.normalize().toLowerCase();

const blocks = [...document.querySelectorAll("script[type]")].map((own) => JSON.parse(own.textContent));
const sentences = blocks.flatMap((data) => data.id.map((_, i) => ({ data, i })));
let listed = sentences, page = 0, opened = null;
// Each sentence has the threshold of its head, until the slider sets one for all.
let chosen = null;
const thresholds = [...new Set(blocks.flatMap((data) => data.threshold))].sort();

// 1 for a doubtful word, and 2 for one under half the threshold. A word with no figure is not marked.
function doubt(data, word) {
  const p = data.p[word];
  return chosen === null || p === null ? data.doubt[word] : (p < chosen) + (p < chosen / 2);
}

// Strings become text nodes, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// By most of its words: dir="auto" would take Arabic that starts with a brand's name for English.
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
  let done = 0;
  for (const word of range(data.words[i], data.words[i + 1]).filter((each) => doubt(data, each))) {
    const className = `doubt${doubt(data, word)}`;
    const mark = element("span", { className, role: "button", tabIndex: 0, ariaExpanded: "false" });
    mark.append(slice(data.start[word], data.end[word]));
    mark.offers = () => offers(data, i, word);
    cell.append(slice(done, data.start[word]), mark);
    done = data.end[word];
  }
  cell.append(slice(done));
  return element("td", { dir: cell.dir }, cell, ...findings({ data, i }));
}

// The source, with the parts that findings point to marked. Of two that overlap, the first is.
function source({ data, i }) {
  const text = data.source[i] ?? "", slice = slicer(text), cell = element("td", { dir: direction(text) });
  const spans = range(data.findings[i], data.findings[i + 1])
    .map((n) => [data.finding_source_start[n], data.finding_source_end[n]])
    .sort(([a], [b]) => a - b);
  let done = 0;
  for (const [start, end] of spans) {
    if (start < done || start === end) continue;
    cell.append(slice(done, start), element("mark", {}, slice(start, end)));
    done = end;
  }
  cell.append(slice(done));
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

function offers(data, i, word) {
  const slice = slicer(data.text[i]), start = data.start[word], dir = direction(data.text[i]);
  const items = range(data.offers[i], data.offers[i + 1])
    .filter((n) => data.offerStart[n] <= start && start < data.offerEnd[n])
    .map((n) => element("li", {},
      element("bdi", { dir },
        element("del", { dir }, slice(data.offerStart[n], data.offerEnd[n])), " ",
        data.offerText[n] ? element("ins", { dir }, data.offerText[n]) : element("em", { dir: "ltr" }, "left out")),
      element("small", {}, `${Math.round(100 * data.offerShare[n]) || "under 1"}% of the list`)));
  return [
    element("small", {}, `P(correct) ${data.p[word].toFixed(3)}`),
    items.length ? element("ul", {}, ...items) : element("p", {}, "The list offers nothing else."),
  ];
}

function toggle(mark) {
  if (opened) opened.ariaExpanded = "false";
  opened = mark?.offers && mark !== opened ? mark : null;
  $("offers").replaceChildren(...(opened?.offers() ?? []));
  if (!opened) return;
  opened.ariaExpanded = "true";
  const box = opened.getBoundingClientRect(), room = document.documentElement.clientWidth - $("offers").offsetWidth - 8;
  $("offers").style.left = `${scrollX + Math.max(0, Math.min(box.left, room))}px`;
  $("offers").style.top = `${scrollY + box.bottom + 6}px`;
  $("offers").scrollIntoView({ block: "nearest" });
}

function draw() {
  const shown = listed.slice(page * PAGE, (page + 1) * PAGE), last = page * PAGE + shown.length;
  const count = (test) => number(blocks.reduce((sum, data) => sum + data.p.filter((_, word) => test(data, word)).length, 0));
  toggle(null);
  $("rows").replaceChildren(...shown.map(row));
  $("level").value = (chosen === null ? thresholds : [chosen]).map((value) => value.toFixed(2)).join(" or ");
  $("count").textContent = `${count(doubt)} of ${count(() => true)} words`;
  $("place").textContent = last ? `${number(page * PAGE + 1)}–${number(last)} of ${number(listed.length)}` : "No sentences";
  $("previous").disabled = page === 0;
  $("next").disabled = last === listed.length;
}

function turn(to) {
  page = to;
  draw();
  scrollTo(0, 0);
}

function list() {
  const wanted = folded($("find").value), sign = Number($("order").value);
  listed = sentences
    .filter(({ data, i }) => !wanted || folded([data.key[i], data.source[i], data.text[i]].join("\n")).includes(wanted))
    .sort((a, b) => sign * (a.data.confidence[a.i] - b.data.confidence[b.i]));
  turn(0);
}

$("controls").before($("notices"));
$("threshold").value = thresholds[0] ?? 0.5;
$("threshold").oninput = () => {
  chosen = $("threshold").valueAsNumber;
  draw();
};
$("order").onchange = $("find").oninput = list;
$("previous").onclick = () => turn(page - 1);
$("next").onclick = () => turn(page + 1);
document.onclick = ({ target }) => { if (!$("offers").contains(target)) toggle(target); };
document.onkeydown = (event) => {
  if (event.key === "Escape") toggle(null);
  if (event.target.offers && ["Enter", " "].includes(event.key)) {
    event.preventDefault();
    toggle(event.target);
  }
};
document.body.classList.toggle("sourceless", blocks.every((data) => data.source[0] === null));
draw();
