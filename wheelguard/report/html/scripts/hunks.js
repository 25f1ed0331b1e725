// Draws one file's hunks as a table, unified or side by side.

const ROWS_AT_FIRST = 800;
const LINES_PER_EXPANSION = 30;
const CONTEXT = 3;
const SIGN_CLASS = { " ": "same", "-": "removed", "+": "added" };

const asRow = ([sign, old, line, text, column, aside, count]) => ({ sign, old, line, text, column, aside, count });

function colourSyntax(file, rows) {
  if (file.kind !== "python" || file.view) return;
  if (file.source) file.quotes ??= openQuotes(file.source);
  // Without the lines above, a triple quote may as well close a string as open one.
  const known = file.quotes || rows[0].line + rows[0].old === 1;
  const first = file.quotes?.[rows.find((row) => row.line)?.line - 1] ?? "";
  const open = { old: first, line: first };
  for (const row of rows.filter((each) => !each.column)) {
    const [ranges, next] = pythonRanges(row.text, open[row.line ? "line" : "old"]);
    row.syntax = ranges;
    for (const side of ["old", "line"]) if (row[side] && known) open[side] = next;
  }
}

// The rows as [old, new] pairs. An unchanged row stands on both sides.
function sideBySide(rows) {
  const lines = [];
  for (let index = 0; index < rows.length; ) {
    const [removed, added] = [[], []];
    while (rows[index]?.sign === "-" && !(removed.length && rows[index].column)) removed.push(rows[index++]);
    while (rows[index]?.sign === "+" && !added.at(-1)?.column) added.push(rows[index++]);
    if (removed.length || added.length) for (const line of alignRun(removed, added)) lines.push(line);
    else lines.push([rows[index], rows[index++]]);
  }
  return lines;
}

function numberCell(file, row, side) {
  const cell = element("td", `gutter ${row ? SIGN_CLASS[row.sign] : "absent"}`);
  if (!row?.[side]) return cell;
  const label = link("", `${file.id}:${anchorsOf(row)[0]}`, String(row[side]));
  label.tabIndex = -1;
  cell.append(label);
  if (row.column) cell.append(element("small", "", `:${row.column}`));
  return cell;
}

function codeCell(row) {
  if (!row) return element("td", "code absent");
  const cell = element("td", `code ${SIGN_CLASS[row.sign]}`);
  // A wrapped line goes on below its own start, so that it cannot pass for a statement further out.
  cell.style.setProperty("--indent", `${row.text.match(/^ */)[0].length}ch`);
  if (row.aside) cell.dataset.aside = row.aside;
  return paint(cell, row.text, [...(row.syntax ?? []), ...(row.words ?? [])]);
}

function fullWidthRow(table, className, ...children) {
  const cell = element("td", "", ...children);
  cell.colSpan = table.columns;
  return element("tr", className, cell);
}

function remarkLink(remark) {
  const quote = remark.quote && element("code", "", remark.quote);
  return link(`remark ${remark.level}`, remark.target, element("b", "", remark.title), " ", remark.text, quote);
}

// The excerpts of one long line share its number, so each also answers to its column.
// The rows of a view, such as a binary's imports, are not lines of the file and go by their count.
function anchorsOf({ old, line, column, count }) {
  if (count) return [`R${count}`];
  const lines = [line && `L${line}`, old && `O${old}`].filter(Boolean);
  return column ? [`${lines[0]}C${column}`, ...lines] : lines;
}

function drawRows(table, rows) {
  const { file } = table;
  colourSyntax(file, rows);
  const pairs = sideBySide(rows);
  return (table.split ? pairs : rows.map((row) => [row, row])).flatMap(([left, right]) => {
    const cells = [numberCell(file, left, "old"), table.split && codeCell(left), numberCell(file, right, "line")];
    const line = element("tr", "", ...cells, codeCell(right));
    const anchors = [right, left].filter(Boolean).flatMap(anchorsOf).filter((each) => !file.anchored.has(each));
    for (const anchor of anchors) file.anchored.set(anchor, line);
    line.anchor = anchors[0];
    if (anchors.includes(file.target)) line.classList.add("target");
    const remarks = file.remarks.filter((remark) => anchors.includes(remark.anchor));
    return remarks.length ? [line, fullWidthRow(table, "remarks", ...remarks.map(remarkLink))] : [line];
  });
}

// What has been opened is kept with the file, so that it stays open when the file is drawn again.
function reveal(file, first, last) {
  file.revealed ??= new Set();
  for (let line = first; line <= last; line++) file.revealed.add(line);
}

function closedGap(table, gap) {
  const { file } = table;
  const row = fullWidthRow(table, "gap");
  const size = gap.last - gap.first + 1;
  const step = LINES_PER_EXPANSION;
  const control = (label, title, first, last) => {
    const node = button("quiet", label, () => {
      reveal(file, first, last);
      row.replaceWith(...gapRows(table, gap));
      focusOn(file.anchored.get(`L${first}`));
    });
    return Object.assign(node, { title });
  };
  const isLong = file.source && size > step;
  const parts = [
    isLong && gap.first > 1 && control(`↓ ${step}`, "Show the next lines", gap.first, gap.first + step - 1),
    isLong && gap.last < file.source.length && control(`↑ ${step}`, "Show the lines above", gap.last - step + 1, gap.last),
    file.source ? control(`Show ${counted(size, "unchanged line")}`, "", gap.first, gap.last) : "⋯",
    element("span", "heading", gap.heading),
  ];
  row.firstChild.append(...parts.filter(Boolean));
  return row;
}

// The unchanged lines from `gap.first` to `gap.last`: the stretches that are open, and a row for each other.
function gapRows(table, gap) {
  const { file } = table;
  if (gap.first > gap.last) return [];
  const wanted = parseInt(file.target?.slice(1)) - (file.target?.[0] === "O" ? gap.shift : 0);
  if (file.source && wanted >= gap.first && wanted <= gap.last) reveal(file, wanted - CONTEXT, wanted + CONTEXT);
  if (!file.revealed) return [closedGap(table, gap)];
  const stretches = [];
  for (let first = gap.first, last; first <= gap.last; first = last + 1) {
    const isOpen = file.revealed.has(first);
    for (last = first; last < gap.last && file.revealed.has(last + 1) === isOpen; ) last++;
    const unchanged = (text, n) => asRow([" ", first + n + gap.shift, first + n, text]);
    const heading = last === gap.last && gap.heading;
    if (isOpen) stretches.push(drawRows(table, file.source.slice(first - 1, last).map(unchanged)));
    else stretches.push([closedGap(table, { ...gap, first, last, heading })]);
  }
  return stretches.flat();
}

function moreRow(table) {
  const { file } = table;
  const more = button("quiet", `Show ${counted(file.rowCount - rowsAtFirst(file), "more line")} of this file's changes`, () => {
    const last = [...file.anchored.values()].at(-1).anchor;
    drawWhole(file);
    focusOn(file.anchored.get(last) ?? file.card.firstChild);
  });
  return fullWidthRow(table, "gap more", more);
}

// At first a long file shows only the lines that something points to, or else only its start.
const rowsAtFirst = (file) => (file.excerpts ? countRows(file.excerpts) : Math.min(file.rowCount, ROWS_AT_FIRST));
const isPartial = (file) => !file.whole && !state.query && rowsAtFirst(file) < file.rowCount;

function hunkTable(file) {
  const split = state.split && !narrow.matches && ["modified", "renamed"].includes(file.status);
  const table = { file, split, columns: split ? 4 : 3 };
  const body = element("tbody");
  const append = (rows) => rows.forEach((row) => body.append(row));
  const hunks = (isPartial(file) && file.excerpts) || file.hunks;
  let room = isPartial(file) ? rowsAtFirst(file) : Infinity;
  let done = { old: 0, line: 0 };
  const gapUpTo = (last, heading) => gapRows(table, { first: done.line + 1, last, shift: done.old - done.line, heading });
  const divider = (...label) => [fullWidthRow(table, "gap", ...label)];
  for (const hunk of hunks) {
    if (room <= 0) break;
    const rows = hunk.rows.slice(0, room).map(asRow);
    if (file.view) append(divider(hunk.heading || "⋯"));
    else if (hunks === file.hunks) append(gapUpTo((rows.find((row) => row.line)?.line ?? 0) - 1, hunk.heading));
    else if (hunk !== hunks[0]) append(divider("⋯"));
    const lines = drawRows(table, rows);
    lines[0].classList.add("hunk");
    append(lines);
    for (const row of rows) done = { old: row.old || done.old, line: row.line || done.line };
    room -= hunk.rows.length;
  }
  append(isPartial(file) ? [moreRow(table)] : gapUpTo(file.source?.length ?? 0));
  const columns = (split ? ["gutter", "", "gutter", ""] : ["gutter", "gutter", ""]).map((name) => element("col", name));
  return element("table", `diff ${split ? "split" : "unified"}`, element("colgroup", "", ...columns), body);
}
