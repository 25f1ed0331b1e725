// The report's data, the page's state, and the one way in which elements are made.
// The scripts of this folder are joined in the order that html/__init__.py gives.
"use strict";

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

// Strings become text nodes. Nothing from a wheel is ever parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function button(className, label, action) {
  const node = element("button", className, label);
  node.type = "button";
  node.addEventListener("click", action);
  return node;
}

function link(className, anchor, ...children) {
  return Object.assign(element("a", className, ...children), { href: `#${anchor}` });
}

const countRows = (hunks) => hunks.reduce((sum, hunk) => sum + hunk.rows.length, 0);
const number = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// A sandboxed viewer may refuse storage. The page then forgets, and works all the same.
const memory = {
  get(key) {
    try {
      return localStorage.getItem(`wheelguard:${key}`);
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      if (value === null) localStorage.removeItem(`wheelguard:${key}`);
      else localStorage.setItem(`wheelguard:${key}`, value);
    } catch {}
  },
};

const { packages, sections } = JSON.parse($("#data").textContent);
const filesById = new Map();
for (const pack of packages) {
  for (const file of pack.files) {
    Object.assign(file, { pack, viewed: false, shown: true });
    file.rowCount = countRows(file.hunks);
    if (file.view) file.hunks.flatMap((hunk) => hunk.rows).forEach((row, index) => (row[6] = index + 1));
    filesById.set(file.id, file);
  }
}

const state = {
  pack: null,
  file: null,
  query: "",
  statuses: new Set(),
  kind: "",
  hideViewed: false,
  split: memory.get("layout") === "split",
};

const narrow = matchMedia("(max-width: 860px)");

// Tells why a key or a link led nowhere. The next move clears it.
function tell(message) {
  $("#notice").textContent = message;
}

function lineCounts(added, removed) {
  return element(
    "span",
    "counts",
    added > 0 && element("span", "plus", `+${number(added)}`),
    removed > 0 && element("span", "minus", `−${number(removed)}`),
  );
}

const STATUS_LETTERS = { added: "A", removed: "D", modified: "M", renamed: "R", cited: "·" };

function statusBadge(file) {
  const badge = element("span", `status ${file.status}`, STATUS_LETTERS[file.status]);
  Object.assign(badge, { title: file.status, role: "img", ariaLabel: file.status });
  return badge;
}
