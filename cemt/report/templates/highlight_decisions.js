// What the reviewer decides. It is kept in the browser, and saved as a table that cemt reads.
let isKept = true; // whether the browser stores the decisions
let isSaved = true; // whether the table has been saved since the last one

// A sentence is known by its place and its text, so its decision outlasts a new page of the same file.
function storageKey({ data, i }) {
  let low = 0x811c9dc5, high = 0x9e3779b9;
  for (const character of JSON.stringify([placeOf(data, i), data.key[i] ?? data.id[i], data.source[i], data.text[i]])) {
    low = Math.imul(low ^ character.codePointAt(0), 0x01000193);
    high = Math.imul(high ^ (high >>> 13) ^ low, 0x5bd1e995);
  }
  return `cemt ${low >>> 0} ${high >>> 0}`;
}

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    isKept = false;
    $("unkept").hidden = false;
  }
}

// A sentence's `reviewed` is the text that the reviewer wants: its own if it is accepted, and null until then.
function loadDecisions() {
  withStorage((storage) => {
    for (const sentence of sentences) {
      const stored = storage.length ? storage.getItem(storageKey(sentence)) : null;
      sentence.reviewed = stored === "" ? sentence.data.text[sentence.i] : stored && JSON.parse(stored);
    }
  });
}

function decide(sentence, text) {
  sentence.reviewed = text;
  isSaved = false;
  withStorage((storage) => {
    if (text === null) storage.removeItem(storageKey(sentence));
    else storage.setItem(storageKey(sentence), decision(sentence) === "accepted" ? "" : JSON.stringify(text));
  });
}

function decision({ data, i, reviewed }) {
  return (reviewed ?? null) === null ? null : reviewed === data.text[i] ? "accepted" : "corrected";
}

// A cell of CSV. An apostrophe keeps a spreadsheet from running text as a formula, and cemt takes it off again.
function csvCell(value) {
  if (typeof value === "number") return value;
  const guarded = (value ?? "").replace(new RegExp(`(^|[;\\n])(${settings.formula})`, "g"), "$1'$2");
  return `"${guarded.replaceAll('"', '""')}"`;
}

function saveTable() {
  const rows = sentences.filter(decision).map((sentence) => {
    const { data, i, reviewed } = sentence, verdict = decision(sentence);
    return [data.id[i], ...placeOf(data, i), data.key[i], data.source[i], data.text[i], reviewed, settings.ratings[verdict], verdict];
  });
  const hasSource = sentences.some(({ data, i }) => data.source[i] !== null);
  const header = ["id", ...PLACE, "key", ...settings.columns];
  const lines = [header, ...rows.map((row) => row.map(csvCell))]
    .map((row) => row.filter((_, column) => hasSource || header[column] !== "source").join(","));
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
  element("a", { href, download: "reviewed.csv" }).click();
  isSaved = true;
}
