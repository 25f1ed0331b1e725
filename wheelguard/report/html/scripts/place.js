// The reader's place. The scroll, the focus, the current file and the address all follow it.

const ROOM_ABOVE_ROW = 60;
const ADDRESS_DELAY_MS = 150;

// Cards change their height as they are drawn. Until the reader scrolls, the last node moved to is held still.
let held = null;
let addressTimer;

const topOf = (node) => node.getBoundingClientRect().top;
const readingLine = () => $("header").offsetHeight + 8;
const rowLine = (file) => readingLine() + file.card.firstChild.offsetHeight + ROOM_ABOVE_ROW;

function hold(node, top) {
  document.documentElement.classList.add("held");
  scrollBy(0, topOf(node) - top);
  held = { node, top, scrollY };
}

function letGo() {
  document.documentElement.classList.remove("held");
  held = null;
}

function focusOn(node) {
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

function moveTo(node, top = readingLine()) {
  tell("");
  setDrawer(false);
  hold(node, top);
  focusOn(node.file ? node.firstChild : node);
}

// A sandboxed viewer may refuse to change the address.
function setAddress(anchor, method = "replaceState", saved = null) {
  clearTimeout(addressTimer);
  try {
    history[method](saved, "", `#${anchor}`);
  } catch {}
}

// Unlike scrollIntoView, this never moves the page itself.
function keepInSight(node, pane) {
  if (!node?.offsetParent) return;
  const [box, frame] = [node.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (box.top < frame.top || box.bottom > frame.bottom) pane.scrollTop += box.top - frame.top - frame.height / 2;
}

function setCurrent(file) {
  if (file === state.file) return;
  for (const node of [state.file?.card, state.file?.link]) node?.classList.remove("current");
  state.file = file;
  for (const node of [file?.card, file?.link]) node?.classList.add("current");
  keepInSight(file?.link, $("#tree"));
  // Browsers limit how often a page may change its address.
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => setAddress(addressInView()), ADDRESS_DELAY_MS);
}

function addressInView() {
  if (state.file) return state.file.id;
  return packages.length > 1 && topOf(state.pack.node) < innerHeight / 2 ? state.pack.id : "";
}

// The first of the nodes, which stand one below another, that reaches below a line of the screen.
function firstBelow(nodes, line) {
  let [low, high] = [0, nodes.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (nodes[middle].getBoundingClientRect().bottom > line) high = middle;
    else low = middle + 1;
  }
  return nodes[low];
}

function fileInView() {
  const cards = state.pack.files.filter((file) => file.shown).map((file) => file.card);
  const card = firstBelow(cards, readingLine() + 16) ?? cards.at(-1);
  return card && topOf(card) < innerHeight / 2 ? card.file : null;
}

let lastScroll = 0;
// Runs after each scroll and change of height, and before each key, which may come ahead of either.
function followPlace() {
  if (held?.scrollY === scrollY && held.node.checkVisibility()) hold(held.node, held.top);
  else if (held || scrollY !== lastScroll) {
    letGo();
    setCurrent(fileInView());
  }
  lastScroll = scrollY;
}

// Draws the files again, and puts the line that the reader was at back where it was.
function redrawInPlace() {
  const { file } = state;
  const rows = file?.card.open ? $$("tr", file.card).filter((row) => row.anchor) : [];
  const node = held?.node ?? (file && (firstBelow(rows, rowLine(file)) ?? file.card));
  const top = node && topOf(node);
  const hadFocus = file?.body.contains(document.activeElement);
  redrawFiles();
  if (file) drawBody(file);
  const again = node?.anchor ? file?.anchored.get(node.anchor) : node;
  if (!again?.isConnected) return;
  hold(again, top);
  if (hadFocus) focusOn(again);
}

function watchPlace() {
  history.scrollRestoration = "manual";
  addEventListener("scroll", followPlace, { passive: true });
  new ResizeObserver(followPlace).observe($("main"));
  // What a click opens grows from where it was clicked.
  $("main").addEventListener("click", letGo, { capture: true });
}
