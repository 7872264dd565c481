// The page's data, and showing users' text as text.
const $ = (id) => document.getElementById(id);
const range = (start, end) => Array.from({ length: end - start }, (_, n) => start + n);
const number = (value) => value.toLocaleString("en");

const settings = JSON.parse($("settings").textContent);
const blocks = [...document.querySelectorAll("script.block")].map((script) => JSON.parse(script.textContent));
const sentences = blocks.flatMap((data) => data.id.map((_, i) => ({ data, i })));
// Where a sentence stands in a localisation file, beside its key.
const PLACE = ["file", "document", "segment"].filter((name) => blocks[0]?.[name]);
const placeOf = (data, i) => PLACE.map((name) => data[name][i]);
const CODE = new RegExp(settings.code, "g");

// The form in which the search compares: without case, accents, vowel marks and typography.
function folded(text) {
  return text.normalize("NFKD").toLowerCase()
    .replace(/[\p{Mn}\p{Cf}\u0640]/gu, "").replace(/[‘’‚ʼ`′]/g, "'").replace(/[“”„«»]/g, '"').replace(/\p{Pd}/gu, "-")
    .replace(/[ßæœøłđıς]/g, (letter) => ({ ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" })[letter])
    .replace(/\s+/g, " ");
}

// Makes an element. Strings become text nodes, never markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Spans count code points, and JavaScript's strings do not.
function slicer(text) {
  const characters = [...text];
  return (start, end) => characters.slice(start, end).join("");
}

// The nodes of a text. Each of the `marks` has a `start` and an `end`, and wraps that part; of two that overlap, the first.
// In right-to-left text, each tag and placeholder is set apart, or its brackets would be turned around.
function marked(text, dir, marks = []) {
  const slice = slicer(text), length = (part) => [...part].length;
  const codes = dir === "rtl" ? [...text.matchAll(CODE)] : [];
  const cuts = [0, ...codes.flatMap(({ index, 0: code }) => [index, index + code.length]).map((end) => length(text.slice(0, end))), length(text)];
  return range(0, cuts.length - 1).flatMap((run) => {
    const nodes = [];
    let offset = cuts[run];
    for (const mark of marks) {
      const start = Math.max(mark.start, cuts[run]), end = Math.min(mark.end, cuts[run + 1]);
      if (start < offset || start >= end) continue;
      nodes.push(slice(offset, start), mark.wrap(slice(start, end)));
      offset = end;
    }
    nodes.push(slice(offset, cuts[run + 1]));
    return run % 2 ? [element("bdi", { dir: "ltr" }, ...nodes)] : nodes;
  });
}

// The nodes of an English message, in which each quotation keeps its own direction.
const message = (text) => text.split(/(?<=“)([^”]*)(?=”)/).map((part, n) => (n % 2 ? element("bdi", {}, part) : part));
