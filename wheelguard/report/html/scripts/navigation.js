// Links, keys, the theme and printing. This script starts the page.

function choosePackage(pack) {
  if (pack === state.pack) return;
  Object.assign(state, { pack, file: null });
  for (const each of packages) {
    each.node.classList.toggle("elsewhere", each !== pack);
    each.link?.classList.toggle("current", each === pack);
  }
  buildCards(pack);
  showMatches();
  redrawFiles();
  keepInSight(pack.link, $("#package-list"));
}

// Unlike scrollIntoView, this never moves the page itself.
function keepInSight(node, pane) {
  if (!node?.offsetParent) return;
  const [box, frame] = [node.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (box.top < frame.top || box.bottom > frame.bottom) pane.scrollTop += box.top - frame.top - frame.height / 2;
}

function setCurrent(file) {
  for (const node of [state.file?.card, state.file?.link]) node?.classList.remove("current");
  state.file = file;
  for (const node of [file.card, file.link]) node?.classList.add("current");
  keepInSight(file.link, $("#tree"));
}

function goToFile(file, anchor) {
  choosePackage(file.pack);
  if (!file.shown) clearFilters();
  file.card.open = true;
  if (anchor) drawWhole(file);
  else drawBody(file);
  setCurrent(file);
  const row = file.anchored?.get(anchor);
  $("tr.target")?.classList.remove("target");
  if (row) row.classList.add("target");
  (row || file.card).scrollIntoView({ block: row ? "center" : "start" });
}

function goTo(id) {
  const [fileId, anchor] = id.split(/(?=-)/);
  document.body.classList.remove("drawer");
  if (filesById.has(fileId)) return goToFile(filesById.get(fileId), anchor);
  const pack = packages.find((each) => each.id === id);
  if (pack) choosePackage(pack);
  const target = id && document.getElementById(id);
  for (let node = target; node; node = node.parentElement) if (node.tagName === "DETAILS") node.open = true;
  if (target) target.scrollIntoView();
}

// The current file, or once that has been scrolled away, the first one on the screen.
function fileInView() {
  const onScreen = (file) => {
    const { top, bottom } = file.card.getBoundingClientRect();
    return file.shown && bottom > $("header").offsetHeight + 10 && top < innerHeight / (file === state.file ? 1 : 3);
  };
  return state.file && onScreen(state.file) ? state.file : state.pack.files.find(onScreen);
}

function stepFile(step, from = fileInView()) {
  const { files } = state.pack;
  const ahead = step > 0 ? files.slice(files.indexOf(from) + 1) : files.slice(0, Math.max(0, files.indexOf(from))).reverse();
  const next = ahead.find((file) => file.shown);
  if (!next) return;
  drawBody(next);
  setCurrent(next);
  next.card.scrollIntoView();
}

function stepHunk(step) {
  const line = $("header").offsetHeight + 80;
  const offsets = $$("details[open] tr.hunk", state.pack.node)
    .filter((row) => row.offsetParent)
    .map((row) => row.getBoundingClientRect().top - line);
  const offset = step > 0 ? offsets.find((each) => each > 2) : offsets.findLast((each) => each < -2);
  if (offset) scrollBy(0, offset);
}

let findingIndex = -1;
function stepFinding(step) {
  const links = $$("#findings a.place");
  if (!links.length) return;
  findingIndex = (Math.max(findingIndex, step < 0 ? 0 : -1) + step + links.length) % links.length;
  links[findingIndex].click();
}

function stepPackage(step) {
  const listed = packages.filter((pack) => !pack.link?.hidden);
  listed[listed.indexOf(state.pack) + step]?.link.click();
}

function setLayout(split) {
  state.split = split;
  memory.set("layout", split ? "split" : null);
  $("#unified").ariaPressed = !split;
  $("#split").ariaPressed = split;
  if (!state.pack) return;
  const anchor = fileInView();
  redrawFiles();
  anchor?.card.scrollIntoView();
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  memory.set("theme", (dataset.theme = dark ? "light" : "dark"));
}

function markViewed(file = fileInView()) {
  if (!file || file.folded) return;
  setViewed(file, !file.viewed);
  if (file.viewed) stepFile(1, file);
}

function startSearch() {
  document.body.classList.add("drawer");
  document.body.classList.remove("no-sidebar");
  $("#search").select();
}

const KEYS = {
  j: () => stepFile(1),
  k: () => stepFile(-1),
  n: () => stepHunk(1),
  p: () => stepHunk(-1),
  f: () => stepFinding(1),
  F: () => stepFinding(-1),
  "]": () => stepPackage(1),
  "[": () => stepPackage(-1),
  o: () => fileInView()?.card.toggleAttribute("open"),
  v: () => markViewed(),
  s: () => setLayout(!state.split),
  g: () => scrollTo(0, 0),
  t: toggleTheme,
  b: () => document.body.classList.toggle(narrow.matches ? "drawer" : "no-sidebar"),
  "/": startSearch,
  "?": () => $("#keys").showModal(),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || $("#keys").open) return;
  if (event.target.matches("input[type=search], select")) {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
    if (event.key === "Enter") stepFile(1, null);
  } else if (Object.hasOwn(KEYS, event.key)) {
    event.preventDefault();
    KEYS[event.key]();
  }
}

function start() {
  if (memory.get("theme")) document.documentElement.dataset.theme = memory.get("theme");
  document.body.classList.add("scripted");
  $("#theme").addEventListener("click", toggleTheme);
  if (!packages.length) return;
  for (const pack of packages) {
    pack.node = document.getElementById(pack.id);
    pack.link = $(`#package-list a[href="#${pack.id}"]`);
  }
  $("#unified").addEventListener("click", () => setLayout(false));
  $("#split").addEventListener("click", () => setLayout(true));
  $("#help").addEventListener("click", KEYS["?"]);
  $("#menu").addEventListener("click", KEYS.b);
  narrow.addEventListener("change", () => state.split && redrawFiles());
  addEventListener("keydown", onKey);
  addEventListener("hashchange", () => goTo(location.hash.slice(1)));
  // A second click on the same link changes no hash.
  addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && goTo(location.hash.slice(1)));
  addEventListener("beforeprint", () => state.pack.files.forEach(drawWhole));
  watchFilters();
  setLayout(state.split);
  choosePackage(packages[0]);
  goTo(location.hash.slice(1));
}

start();
