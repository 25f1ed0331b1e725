// Going to a package, a file, a hunk or a line, by a link or a step at a time.

function choosePackage(pack) {
  if (pack === state.pack) return;
  setCurrent(null);
  state.pack = pack;
  for (const each of packages) {
    each.node.classList.toggle("elsewhere", each !== pack);
    each.link?.classList.toggle("current", each === pack);
  }
  buildCards(pack);
  showMatches();
  redrawFiles();
  if (pack.link) openAround(pack.link);
  keepInSight(pack.link, $("#package-list"));
}

function openAround(node) {
  for (; node; node = node.parentElement) if (node.tagName === "DETAILS") node.open = true;
}

function goToFile(file) {
  choosePackage(file.pack);
  if (!file.shown) clearFilters();
  drawBody(file);
  moveTo(file.card);
  setCurrent(file);
  setAddress(file.id);
}

let targetFile = null;
function goToLine(file, anchor) {
  if (targetFile) targetFile.target = $("tr.target", targetFile.card)?.classList.remove("target");
  targetFile = Object.assign(file, { target: anchor });
  goToFile(file);
  file.card.open = true;
  drawBody(file);
  if (!file.anchored.has(anchor)) {
    file.stale = true;
    drawWhole(file);
  }
  const row = file.anchored.get(anchor);
  row?.classList.add("target");
  if (row) moveTo(row, Math.max(rowLine(file), innerHeight / 3));
  else tell(`This page does not hold line ${parseInt(anchor.slice(1))} of ${file.path}.`);
  setAddress(`${file.id}:${anchor}`);
}

function goToNode(node) {
  const pack = packages.find((each) => each.node.contains(node));
  if (pack) choosePackage(pack);
  openAround(node);
  $(".pointed")?.classList.remove("pointed");
  node.classList.add("pointed");
  setCurrent(null);
  moveTo(node);
  setAddress(node.id);
}

function goTo(address) {
  const [, id, anchor] = address.match(/^(.*?)(?::([LOR]\d+(?:C\d+)?))?$/);
  const file = filesById.get(id);
  if (file && anchor) return goToLine(file, anchor);
  if (file) {
    goToFile(file);
    file.card.open = true;
    return drawBody(file);
  }
  const node = document.getElementById(address || "verdict");
  const owner = id.replace(/^[a-z-]+:/, "").split("/")[0];
  goToNode(node ?? document.getElementById(`${owner}/`) ?? $("#verdict"));
  if (!node) tell(`This page has no ${address}. The link may be from another report.`);
}

// Back returns to the very spot at which the link was followed.
function follow(address) {
  setAddress(location.hash.slice(1), "replaceState", { pack: state.pack.id, scrollY });
  setAddress(address, "pushState");
  goTo(address);
}

function onHistory({ state: saved }) {
  const pack = packages.find((each) => each.id === saved?.pack);
  if (!pack) return goTo(location.hash.slice(1));
  choosePackage(pack);
  letGo();
  scrollTo(0, saved.scrollY);
}

function onClick(event) {
  const anchor = event.target.closest("a");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(anchor.hash.slice(1));
}

// The package's files after this one, or before it with the nearest first. All come after no file.
function filesFrom(file, step) {
  const { files } = state.pack;
  const index = files.indexOf(file);
  return step > 0 ? files.slice(index + 1) : files.slice(0, Math.max(0, index)).reverse();
}

function stepFile(step) {
  const next = filesFrom(state.file, step).find((file) => file.shown);
  if (next) goToFile(next);
}

function hunksOf(file, step) {
  drawWhole(file);
  const rows = $$("tr.hunk", file.card);
  return step > 0 ? rows : rows.reverse();
}

function stepHunk(step) {
  const hasHunks = (file) => file?.shown && file.card.open && file.hunks.length;
  let { file } = state;
  let row;
  if (hasHunks(file)) {
    redrawWholeInPlace(file);
    const from = held && file.card.contains(held.node) ? topOf(held.node) : rowLine(file);
    row = hunksOf(file, step).find((each) => (topOf(each) - from) * step > 1);
  }
  if (!row) {
    file = filesFrom(file, step).find(hasHunks);
    if (!file) return tell(step > 0 ? "That was the last hunk." : "That was the first hunk.");
    [row] = hunksOf(file, step);
  }
  moveTo(row, rowLine(file));
  setCurrent(file);
  setAddress(row.anchor ? `${file.id}:${row.anchor}` : file.id);
}

function redrawWholeInPlace(file) {
  if (!isPartial(file)) return;
  file.whole = true;
  redrawInPlace();
}

const isAbovePackage = () => !state.file && !state.pack.node.contains(held?.node) && topOf(state.pack.node) > readingLine() + 1;

// The lines that the exposure and the findings point to, each once, from the one last gone to.
// A reader who has chosen a package starts with its lines.
let lastPlace = null;
function stepPlace(step) {
  const places = [...new Set($$("a.place").map((each) => each.hash.slice(1)))];
  if (!places.length) return tell("Nothing on this page points to a line.");
  const isNear = (place) => isAbovePackage() || place.startsWith(state.pack.id);
  const here = [location.hash.slice(1), lastPlace].find((each) => places.includes(each) && isNear(each));
  const first = step > 0 ? Math.max(0, places.findIndex(isNear)) : places.findLastIndex(isNear);
  lastPlace = places.at(here ? (places.indexOf(here) + step) % places.length : first);
  follow(lastPlace);
}

// From the overview, the first step is to the package that is already laid out below it.
function stepPackage(step) {
  const listed = packages.filter((pack) => pack.link && !pack.link.hidden);
  const next = step > 0 && isAbovePackage() ? listed.find((pack) => pack === state.pack) : listed[listed.indexOf(state.pack) + step];
  if (next) follow(next.id);
}
