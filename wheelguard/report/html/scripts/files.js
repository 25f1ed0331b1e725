// One card for each file of the chosen package. In a large package a card is drawn as it nears the screen.

const ROWS_DRAWN_AT_ONCE = 3000;
const MANY_FILES = 100;
const ROW_HEIGHT = 20;

const nearScreen = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && drawBody(entry.target.file)),
  { rootMargin: "1200px" },
);

function factsTable(file) {
  const rows = file.sides.map((cells) => element("tr", "", ...cells.map((text) => element("td", "", text))));
  return element("table", "facts", element("tbody", "", ...rows));
}

function drawBody(file) {
  if (!file.card.open || !file.stale) return;
  file.stale = false;
  file.anchored = new Map();
  const parts = [
    ...file.remarks.filter((remark) => !remark.anchor).map(remarkLink),
    file.folded && element("p", "aside", `Folded: ${file.folded}.`),
    file.note && element("p", "aside", file.note),
    file.cut && element("p", "aside cut", `Cut: ${file.cut}. The patch format holds everything.`),
    file.sides?.length > 0 && factsTable(file),
    file.view && element("p", "aside", file.view),
    file.hunks.length > 0 && hunkTable(file),
  ];
  file.body.style.minHeight = "";
  file.body.replaceChildren(...parts.filter(Boolean));
}

function drawWhole(file) {
  if (isPartial(file)) file.stale = true;
  file.whole = true;
  drawBody(file);
}

// After a change of layout, search or package.
function redrawFiles() {
  const open = state.pack.files.filter((file) => file.shown && file.card.open);
  const atOnce = open.reduce((sum, file) => sum + file.rowCount, 0) <= ROWS_DRAWN_AT_ONCE;
  nearScreen.disconnect();
  for (const file of state.pack.files) {
    file.stale = true;
    if (atOnce && file.shown) drawBody(file);
    else nearScreen.observe(file.card);
  }
}

function cardHeader(file) {
  const cut = file.path.lastIndexOf("/") + 1;
  const name = element("span", "path", element("span", "folder", file.path.slice(0, cut)), file.path.slice(cut));
  if (file.renamed_from) name.append(element("span", "origin", `from ${file.renamed_from}`));
  if (file.summary) name.append(element("span", "origin", file.summary));
  file.checkbox = Object.assign(element("input"), { type: "checkbox", checked: file.viewed, ariaLabel: `Viewed: ${file.path}` });
  file.checkbox.addEventListener("change", () => setViewed(file, file.checkbox.checked));
  return element(
    "summary",
    "",
    statusBadge(file),
    name,
    ...(file.tags ?? []).map(([level, text]) => element("span", `tag ${level}`, text)),
    ...(file.cautions ?? []).map((text) => element("span", "tag warning", text)),
    file.folded ? element("span", "reason", file.folded) : lineCounts(file.added, file.removed),
    file.to_read && element("label", "viewed", file.checkbox, "Viewed"),
  );
}

function fileCard(file) {
  file.body = element("div", "body");
  const height = rowsAtFirst(file) * ROW_HEIGHT;
  file.body.style.minHeight = `${height}px`;
  file.card = element("details", `file ${file.section}`, cardHeader(file), file.body);
  file.card.file = file;
  file.card.style.setProperty("--height", `${height + 2 * ROW_HEIGHT}px`);
  file.card.open = file.section !== "folded" && !file.viewed && file.status !== "removed";
  file.stale = true;
  file.card.addEventListener("toggle", () => {
    const { top, bottom } = file.card.getBoundingClientRect();
    if (bottom > 0 && top < innerHeight) drawBody(file);
  });
  for (const name of ["pointerdown", "focusin"]) file.card.addEventListener(name, () => setCurrent(file));
  return file.card;
}

function bySection(files) {
  const groups = Object.keys(sections).map((name) => [name, files.filter((file) => file.section === name)]);
  return groups.filter(([, members]) => members.length);
}

function buildCards(pack) {
  pack.node.classList.toggle("many", pack.files.length > MANY_FILES);
  pack.groups ??= bySection(pack.files).map(([name, files]) => {
    const heading = element("h3", "", sections[name], element("span", "count"));
    const node = element("div", "group", heading, ...files.map(fileCard));
    $(".files", pack.node).append(node);
    return { node, files };
  });
}
