// The list of packages and the file tree.

function treeLink(file, name) {
  const counts = !file.folded && lineCounts(file.added, file.removed);
  file.link = link("leaf", file.id, statusBadge(file), paint(element("span", "name"), name), counts);
  file.link.classList.toggle("done", file.viewed);
  file.link.classList.toggle("current", file === state.file);
  return Object.assign(file.link, { title: file.path });
}

function folderNode(className, label, children, open = true) {
  const node = element("details", className, element("summary", "", ...label), element("div", "", ...children));
  node.open = open;
  return node;
}

// A folder that holds only a folder shares its row. The tree keeps the order of the files.
function treeNodes(files, offset) {
  const nodes = [];
  for (let index = 0; index < files.length; ) {
    const { path } = files[index];
    let end = path.indexOf("/", offset) + 1;
    if (!end) {
      nodes.push(treeLink(files[index++], path.slice(offset)));
      continue;
    }
    const inside = [];
    while (files[index]?.path.startsWith(path.slice(0, end))) inside.push(files[index++]);
    for (let next; (next = path.indexOf("/", end) + 1) && inside.every((file) => file.path.startsWith(path.slice(0, next))); ) end = next;
    nodes.push(folderNode("folder", [path.slice(offset, end - 1)], treeNodes(inside, end)));
  }
  return nodes;
}

// The first two sections are in order of gravity, which folders would only break up.
const isByPath = (section) => section !== "flagged" && section !== "exposed";
const flatLink = (file) => treeLink(file, file.path.split("/").slice(-2).join("/"));

function drawTree(files) {
  const wasOpen = new Map($$("#tree .section").map((node) => [node.dataset.name, node.open]));
  const nodes = bySection(files).map(([name, members]) => {
    const label = [sections[name], element("span", "count", number(members.length))];
    const open = isFiltered() || (wasOpen.get(name) ?? name !== "folded");
    const node = folderNode("section", label, isByPath(name) ? treeNodes(members, 0) : members.map(flatLink), open);
    if (!isFiltered()) node.dataset.name = name;
    return node;
  });
  $("#tree").replaceChildren(...nodes);
}

function showMatches() {
  for (const pack of packages) {
    for (const file of pack.files) file.shown = isMatch(file);
    if (!pack.link) continue;
    const count = isFiltered() ? pack.files.filter((file) => file.shown).length : pack.to_read;
    $(".count", pack.link).textContent = count ? number(count) : "";
    pack.link.hidden = isFiltered() && !count && pack !== state.pack;
    if (isFiltered() && count) openAround(pack.link);
  }
  for (const { node, files } of state.pack.groups) {
    for (const file of files) file.card.hidden = !file.shown;
    const count = files.filter((file) => file.shown).length;
    $(".count", node).textContent = number(count);
    node.hidden = !count;
  }
  drawTree(state.pack.files.filter((file) => file.shown));
  showTally();
  showProgress();
}

// On a narrow screen the sidebar is a drawer over the page, which is out of reach until it closes.
function setDrawer(open) {
  document.body.classList.toggle("drawer", open && narrow.matches);
  $("main").inert = open && narrow.matches;
  $("#menu").ariaExpanded = narrow.matches ? open : !document.body.classList.contains("no-sidebar");
}

function toggleSidebar() {
  if (!narrow.matches) document.body.classList.toggle("no-sidebar");
  setDrawer(!document.body.classList.contains("drawer"));
}
