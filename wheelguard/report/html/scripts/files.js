// One card for each file of the chosen package. In a large package a card is drawn as it nears the screen.

const ROWS_DRAWN_AT_ONCE = 3000;
const MANY_FILES = 100;
const ROW_HEIGHT = 20;
const SECTIONS = {
  flagged: "Look here first",
  code: "Code",
  text: "Other text",
  binary: "Binaries",
  folded: "Folded: proved to need no reading",
};

const nearScreen = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && drawBody(filesById.get(entry.target.id))),
  { rootMargin: "1200px" },
);

function factsTable(file) {
  const rows = file.sides.map((cells) => element("tr", "", ...cells.map((text) => element("td", "", text))));
  return element("table", "facts", element("tbody", "", ...rows));
}

function drawBody(file) {
  if (!file.card.open || !file.stale) return;
  file.stale = false;
  const hasRow = ({ anchor }) =>
    file.hunks.some((hunk) => hunk.rows.some((row) => anchor === `-O${row[1]}` || anchor === `-L${row[2]}`));
  const parts = [
    ...file.remarks.filter((remark) => !hasRow(remark)).map(remarkLink),
    file.folded && element("p", "aside", `Folded: ${file.folded}.`),
    file.note && element("p", "aside", file.note),
    file.cut && element("p", "aside cut", `Cut: ${file.cut}. The patch format holds everything.`),
    file.sides?.length > 0 && factsTable(file),
    file.hunks.length > 0 && hunkTable(file),
  ];
  file.body.style.minHeight = "";
  file.body.replaceChildren(...parts.filter(Boolean));
}

function drawWhole(file) {
  if (!file.whole && file.rowCount > ROWS_AT_FIRST) file.stale = true;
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

function setViewed(file, viewed) {
  file.viewed = file.checkbox.checked = viewed;
  file.card.open = !viewed;
  if (file.card.getBoundingClientRect().top < 0) file.card.scrollIntoView();
  const paths = file.pack.files.filter((each) => each.viewed).map((each) => each.path);
  memory.set(file.pack.key, paths.length ? JSON.stringify(paths) : null);
  showMatches();
}

function cardHeader(file) {
  const cut = file.path.lastIndexOf("/") + 1;
  const name = element("span", "path", element("span", "folder", file.path.slice(0, cut)), file.path.slice(cut));
  if (file.renamed_from) name.append(element("span", "origin", `from ${file.renamed_from}`));
  file.checkbox = Object.assign(element("input"), { type: "checkbox", checked: file.viewed });
  file.checkbox.addEventListener("change", () => setViewed(file, file.checkbox.checked));
  return element(
    "summary",
    "",
    statusBadge(file),
    name,
    ...file.tags.map(([level, text]) => element("span", `tag ${level}`, text)),
    ...(file.cautions ?? []).map((text) => element("span", "tag warning", text)),
    file.folded ? element("span", "reason", file.folded) : lineCounts(file.added, file.removed),
    !file.folded && element("label", "viewed", file.checkbox, "Viewed"),
  );
}

function fileCard(file) {
  file.body = element("div", "body");
  const height = Math.min(file.rowCount, ROWS_AT_FIRST) * ROW_HEIGHT;
  file.body.style.minHeight = `${height}px`;
  file.card = element("details", `file ${file.section}`, cardHeader(file), file.body);
  file.card.id = file.id;
  file.card.style.setProperty("--height", `${height + 2 * ROW_HEIGHT}px`);
  file.card.open = file.section !== "folded" && !file.viewed && file.status !== "removed";
  file.stale = true;
  file.card.addEventListener("toggle", () => {
    const { top, bottom } = file.card.getBoundingClientRect();
    if (bottom > 0 && top < innerHeight) drawBody(file);
  });
  file.card.addEventListener("pointerdown", () => setCurrent(file));
  return file.card;
}

function bySection(files) {
  const groups = Object.keys(SECTIONS).map((name) => [name, files.filter((file) => file.section === name)]);
  return groups.filter(([, members]) => members.length);
}

function buildCards(pack) {
  pack.node.classList.toggle("many", pack.files.length > MANY_FILES);
  pack.groups ??= bySection(pack.files).map(([name, files]) => {
    const heading = element("h3", "", SECTIONS[name], element("span", "count"));
    const node = element("div", "group", heading, ...files.map(fileCard));
    $(".files", pack.node).append(node);
    return { node, files };
  });
}
