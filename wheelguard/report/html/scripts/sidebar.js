// The search, the filters, the list of packages and the file tree.

function changedText(file) {
  const texts = file.hunks.flatMap((hunk) => hunk.rows.filter((row) => row[0] !== " ").map((row) => row[3]));
  return [file.path, file.renamed_from ?? "", texts.join("\n")].join("\n").toLowerCase();
}

function passesFilters(file) {
  if (state.statuses.size && !state.statuses.has(file.status)) return false;
  if ((state.kind && file.kind !== state.kind) || (state.hideViewed && file.viewed)) return false;
  return !state.query || (file.searchable ??= changedText(file)).includes(state.query);
}

const isFiltered = () => Boolean(state.query || state.kind || state.statuses.size || state.hideViewed);

function treeLink(file, name) {
  const counts = !file.folded && lineCounts(file.added, file.removed);
  const link = element("a", "leaf", statusBadge(file), paint(element("span", "name"), name), counts);
  link.classList.toggle("done", file.viewed);
  link.classList.toggle("current", file === state.file);
  Object.assign(link, { href: `#${file.id}`, title: file.path });
  return (file.link = link);
}

function folderNode(className, label, children, open = true) {
  const node = element("details", className, element("summary", "", ...label), element("div", "", ...children));
  node.open = open;
  return node;
}

// A folder that holds only a folder shares its row. The files come sorted, so the tree keeps their order.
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
    for (let next; (next = path.indexOf("/", end) + 1) && inside.at(-1).path.startsWith(path.slice(0, next)); ) end = next;
    nodes.push(folderNode("folder", [path.slice(offset, end - 1)], treeNodes(inside, end)));
  }
  return nodes;
}

function drawTree(files) {
  const sections = bySection(files).map(([name, members]) => {
    const label = [SECTIONS[name].split(":")[0], element("span", "count", number(members.length))];
    return folderNode("section", label, treeNodes(members, 0), name !== "folded" || isFiltered());
  });
  $("#tree").replaceChildren(...sections);
}

function showProgress() {
  const toRead = state.pack.files.filter((file) => !file.folded);
  const viewed = toRead.filter((file) => file.viewed).length;
  Object.assign($("#progress progress"), { max: toRead.length || 1, value: viewed });
  $("#progress span").textContent = `${number(viewed)} of ${number(toRead.length)} viewed`;
  $("#progress").hidden = !toRead.length;
}

function showMatches() {
  for (const pack of packages) {
    for (const file of pack.files) file.shown = passesFilters(file);
    const count = pack.files.filter((file) => file.shown && (isFiltered() || !file.folded)).length;
    if (!pack.link) continue;
    $(".count", pack.link).textContent = count ? number(count) : "";
    pack.link.hidden = isFiltered() && !count && pack !== state.pack;
  }
  for (const { node, files } of state.pack.groups) {
    for (const file of files) file.card.hidden = !file.shown;
    const count = files.filter((file) => file.shown).length;
    $(".count", node).textContent = number(count);
    node.hidden = !count;
  }
  const shown = state.pack.files.filter((file) => file.shown);
  $("#filtered").hidden = !isFiltered();
  $("#filtered span").textContent = `${number(shown.length)} of ${counted(state.pack.files.length, "file")}`;
  drawTree(shown);
  showProgress();
}

function readFilters() {
  const before = state.query;
  state.query = $("#search").value.trim().toLowerCase();
  state.kind = $("#kind").value;
  state.hideViewed = $("#unviewed").checked;
  state.statuses = new Set($$("#statuses input:checked").map((box) => box.value));
  showMatches();
  if (state.query !== before) redrawFiles();
  else for (const file of state.pack.files) if (file.stale) nearScreen.observe(file.card);
}

function clearFilters() {
  $("#filters").reset();
  readFilters();
}

function watchFilters() {
  $("#filters").addEventListener("input", readFilters);
  $("#filters").addEventListener("submit", (event) => event.preventDefault());
  $("#filtered button").addEventListener("click", clearFilters);
}
