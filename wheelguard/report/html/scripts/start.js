// The keys, the header's buttons and printing. This script starts the page.

function setLayout(split) {
  state.split = split;
  memory.set("layout", split ? "split" : null);
  $("#unified").ariaPressed = !split;
  $("#split").ariaPressed = split;
  if (state.pack) redrawInPlace();
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  memory.set("theme", (dataset.theme = dark ? "light" : "dark"));
}

function toggleFile() {
  if (!state.file) return;
  state.file.card.toggleAttribute("open");
  goToFile(state.file);
}

function startSearch() {
  document.body.classList.remove("no-sidebar");
  setDrawer(true);
  $("#search").select();
  $("#search").focus();
}

const KEYS = {
  j: () => stepFile(1),
  k: () => stepFile(-1),
  n: () => stepHunk(1),
  p: () => stepHunk(-1),
  f: () => stepPlace(1),
  F: () => stepPlace(-1),
  "]": () => stepPackage(1),
  "[": () => stepPackage(-1),
  o: toggleFile,
  v: markAndMoveOn,
  u: () => state.file?.viewed && setViewed(state.file, false),
  s: () => setLayout(!state.split),
  g: () => follow("verdict"),
  t: toggleTheme,
  b: toggleSidebar,
  "/": startSearch,
  "?": () => $("#keys").showModal(),
};

function actionOf({ key, target, shiftKey }) {
  const isTyping = target === $("#search");
  if (key === "Enter" && (isTyping || (isFiltered() && target.matches("tr")))) return () => stepMatch(shiftKey ? -1 : 1);
  if (key === "Escape" && (isTyping || $("main").inert)) {
    return () => {
      setDrawer(false);
      focusOn(state.file?.shown ? state.file.card.firstChild : $("#menu"));
    };
  }
  return !isTyping && $("#single-keys").checked && Object.hasOwn(KEYS, key) && KEYS[key];
}

function onKey(event) {
  // AltGr, which some keyboards need for brackets, comes as Ctrl and Alt together.
  if (event.metaKey || event.ctrlKey !== event.altKey || event.isComposing || $("#keys").open) return;
  const action = actionOf(event);
  if (!action) return;
  // Or a focused list would take the key as the first letter of a choice.
  event.preventDefault();
  followPlace();
  action();
}

function watchControls() {
  $("#unified").addEventListener("click", () => setLayout(false));
  $("#split").addEventListener("click", () => setLayout(true));
  $("#help").addEventListener("click", KEYS["?"]);
  $("#menu").addEventListener("click", toggleSidebar);
  $("#shade").addEventListener("click", () => setDrawer(false));
  $("#notice").addEventListener("click", () => tell(""));
  $("#single-keys").checked = !memory.get("no-keys");
  $("#single-keys").addEventListener("change", ({ target }) => memory.set("no-keys", target.checked ? null : "1"));
  narrow.addEventListener("change", () => {
    setDrawer(false);
    if (state.split) redrawInPlace();
  });
  addEventListener("keydown", onKey);
  addEventListener("click", onClick);
  addEventListener("popstate", onHistory);
  addEventListener("beforeprint", () => state.pack.files.forEach(drawWhole));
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
  watchControls();
  watchFilters();
  watchMarks();
  watchPlace();
  setLayout(state.split);
  setDrawer(false);
  choosePackage(packages[0]);
  if (location.hash.length > 1) goTo(location.hash.slice(1));
}

start();
