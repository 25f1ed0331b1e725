// Colours one line: Python's syntax, changed words, markers for what cannot be seen, and search hits.

const KEYWORDS =
  "False|None|True|and|as|assert|async|await|break|class|continue|def|del|elif|else|except|finally|for|" +
  "from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield";
const PYTHON = new RegExp(
  `(?<comment>#.*)|(?<quote>"""|'''|"|')|\\b(?<keyword>${KEYWORDS})\\b|\\b(?<number>\\d[\\w.]*)|(?<call>\\w+(?=\\())|\\w+`,
  "g",
);
const MARKER = /⟨[^⟨⟩]*⟩/g;

function stringEnd(text, from, quote) {
  for (let index = from; index < text.length; index += text[index] === "\\" ? 2 : 1) {
    if (text.startsWith(quote, index)) return index + quote.length;
  }
  return -1;
}

// `open` is the triple quote in force at the start of the line. Gives the ranges and the one at its end.
function pythonRanges(text, open) {
  const ranges = [];
  for (let position = 0, start = 0; ; ) {
    if (open) {
      const end = stringEnd(text, position, open);
      ranges.push([start, end < 0 ? text.length : end, "string"]);
      if (end < 0) return [ranges, open.length === 3 ? open : ""];
      position = end;
    }
    PYTHON.lastIndex = position;
    const found = PYTHON.exec(text);
    if (!found) return [ranges, ""];
    [start, position, open] = [found.index, PYTHON.lastIndex, found.groups.quote];
    const kind = ["comment", "keyword", "number", "call"].find((name) => found.groups[name]);
    if (kind) ranges.push([start, position, kind]);
  }
}

// The triple quote in force at the start of each line of the new text.
function openQuotes(lines) {
  let open = "";
  return lines.map((line) => {
    const atStart = open;
    if (line.includes('"""') || line.includes("'''")) open = pythonRanges(line, open)[1];
    return atStart;
  });
}

function searchRanges(text) {
  const ranges = [];
  const lower = text.toLowerCase();
  if (!state.query || lower.length !== text.length) return ranges;
  for (let at = 0; (at = lower.indexOf(state.query, at)) >= 0; ) ranges.push([at, (at += state.query.length), "hit"]);
  return ranges;
}

function paint(node, text, ranges = []) {
  const markers = [...text.matchAll(MARKER)].map((found) => [found.index, found.index + found[0].length, "marker"]);
  const all = [...ranges, ...markers, ...searchRanges(text)];
  const cuts = [...new Set([0, text.length, ...all.flatMap(([start, end]) => [start, end])])].sort((a, b) => a - b);
  const places = new Map(cuts.map((cut, index) => [cut, index]));
  const classes = cuts.map(() => []);
  for (const [start, end, name] of all) {
    for (let index = places.get(start); cuts[index] < end; index++) classes[index].push(name);
  }
  for (let index = 0; index + 1 < cuts.length; index++) {
    const piece = text.slice(cuts[index], cuts[index + 1]);
    node.append(classes[index].length ? element("span", classes[index].join(" "), piece) : piece);
  }
  return node;
}
