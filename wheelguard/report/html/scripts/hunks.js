// Draws one file's hunks as a table, unified or side by side.

const ROWS_AT_FIRST = 800;
const LINES_PER_EXPANSION = 30;
const SIGN_CLASS = { " ": "same", "-": "removed", "+": "added" };

const asRow = ([sign, old, line, text, column, aside]) => ({ sign, old, line, text, column, aside });

function colourSyntax(file, rows) {
  if (file.kind !== "python") return;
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
  const label = element(side === "line" ? "a" : "span", "", String(row[side]));
  if (side === "line") Object.assign(label, { href: `#${file.id}-L${row.line}`, tabIndex: -1 });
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
  const link = element("a", `remark ${remark.level}`, element("b", "", remark.rule), " ", remark.text);
  link.href = `#${remark.finding}`;
  return link;
}

function drawRows(table, rows) {
  const { file } = table;
  colourSyntax(file, rows);
  const pairs = sideBySide(rows);
  return (table.split ? pairs : rows.map((row) => [row, row])).flatMap(([left, right]) => {
    const cells = [numberCell(file, left, "old"), table.split && codeCell(left), numberCell(file, right, "line")];
    const line = element("tr", "", ...cells, codeCell(right));
    // The excerpts of one long line share its number, and the first takes the anchors.
    const anchors = [`-O${left?.old}`, `-L${right?.line}`].filter((anchor) => !table.anchored.has(anchor));
    for (const anchor of anchors) table.anchored.set(anchor, line);
    const remarks = file.remarks.filter((remark) => anchors.includes(remark.anchor));
    return remarks.length ? [line, fullWidthRow(table, "remarks", ...remarks.map(remarkLink))] : [line];
  });
}

// The unchanged lines from `gap.first` to `gap.last`, which open a stretch at a time if the page has them.
function gapRow(table, gap, heading) {
  const row = fullWidthRow(table, "gap");
  const reveal = (first, last) => {
    const texts = table.file.source.slice(first - 1, last);
    const rows = texts.map((text, n) => asRow([" ", first + n + gap.shift, first + n, text]));
    const above = first > gap.first ? [gapRow(table, { ...gap, last: first - 1 }, "")] : [];
    const below = last < gap.last ? [gapRow(table, { ...gap, first: last + 1 }, heading)] : [];
    row.replaceWith(...above, ...drawRows(table, rows), ...below);
  };
  const size = gap.last - gap.first + 1;
  const step = LINES_PER_EXPANSION;
  const controls = [];
  if (table.file.source) {
    if (size > step && gap.first > 1) controls.push([`↓ ${step}`, gap.first, gap.first + step - 1]);
    if (size > step && gap.last < table.file.source.length) controls.push([`↑ ${step}`, gap.last - step + 1, gap.last]);
    controls.push([`Show ${counted(size, "unchanged line")}`, gap.first, gap.last]);
  }
  const buttons = controls.map(([label, first, last]) => button("quiet", label, () => reveal(first, last)));
  row.firstChild.append(...(buttons.length ? buttons : ["⋯"]), element("span", "heading", heading));
  return row;
}

function hunkTable(file) {
  const split = state.split && !narrow.matches && ["modified", "renamed"].includes(file.status);
  const table = { file, split, columns: split ? 4 : 3, anchored: (file.anchored = new Map()) };
  const body = element("tbody");
  let room = file.whole || state.query ? Infinity : ROWS_AT_FIRST;
  let done = { old: 0, line: 0 };
  for (const hunk of file.hunks) {
    if (room <= 0) break;
    const rows = hunk.rows.slice(0, room).map(asRow);
    const start = rows.find((row) => row.line)?.line ?? 0;
    const gap = { first: done.line + 1, last: start - 1, shift: done.old - done.line };
    if (gap.first <= gap.last) body.append(gapRow(table, gap, hunk.heading));
    const lines = drawRows(table, rows);
    lines[0].classList.add("hunk");
    for (const line of lines) body.append(line);
    for (const row of rows) done = { old: row.old || done.old, line: row.line || done.line };
    room -= hunk.rows.length;
  }
  if (room <= 0 && file.rowCount > ROWS_AT_FIRST) {
    const label = `Show ${counted(file.rowCount - ROWS_AT_FIRST, "more line")}`;
    body.append(fullWidthRow(table, "gap more", button("", label, () => drawWhole(file))));
  } else if (file.source?.length > done.line) {
    body.append(gapRow(table, { first: done.line + 1, last: file.source.length, shift: done.old - done.line }, ""));
  }
  const columns = (split ? ["gutter", "", "gutter", ""] : ["gutter", "gutter", ""]).map((name) => element("col", name));
  return element("table", `diff ${split ? "split" : "unified"}`, element("colgroup", "", ...columns), body);
}
