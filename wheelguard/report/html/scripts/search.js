// The search and the filters, over every package at once.

const holdsQuery = (row) => row[0] !== " " && row[3].toLowerCase().includes(state.query);
const isFiltered = () => Boolean(state.query || state.kind || state.statuses.size || state.hideViewed);
const everyFile = () => [...filesById.values()];

function changedText(file) {
  const texts = file.hunks.flatMap((hunk) => hunk.rows.filter((row) => row[0] !== " ").map((row) => row[3]));
  return [file.path, file.renamed_from ?? "", texts.join("\n")].join("\n").toLowerCase();
}

function passesFilters(file) {
  if (state.statuses.size && !state.statuses.has(file.status)) return false;
  return !(state.kind && file.kind !== state.kind) && !(state.hideViewed && file.viewed);
}

function isMatch(file) {
  return passesFilters(file) && (!state.query || (file.searchable ??= changedText(file)).includes(state.query));
}

// A view of a text, such as what is new in a bundle, stands in for its changed lines.
const lacksLines = (file) => file.cut || (file.view && file.kind === "text");
const unsearchedFiles = () => everyFile().filter((file) => lacksLines(file) && !file.shown && passesFilters(file));

function listUnsearched() {
  const name = (file) => (packages.length > 1 ? `${file.pack.name}: ${file.path}` : file.path);
  const links = $("#unsearched").open ? unsearchedFiles().map((file) => link("", file.id, name(file))) : [];
  const list = $("#unsearched div");
  list.replaceChildren();
  for (const each of links) list.append(each);
}

function showTally() {
  const matches = everyFile().filter((file) => file.shown);
  const owners = new Set(matches.map((file) => file.pack));
  const where = packages.length > 1 && owners.size ? ` in ${counted(owners.size, "package")}` : "";
  $("#filtered").hidden = !isFiltered();
  $("#filtered span").textContent = matches.length ? counted(matches.length, "file") + where : "No file matches";
  $("#next-match").hidden = !matches.length;
  const unlisted = packages.reduce((sum, pack) => sum + pack.unlisted, 0);
  const count = state.query ? unsearchedFiles().length + unlisted : 0;
  $("#unsearched").hidden = !count;
  $("#unsearched summary").textContent = `${counted(count, "file")} not searched in full`;
  if (count) listUnsearched();
}

// Each changed line of the file that holds the query, or else the file itself.
function matchesIn(file) {
  const rows = state.query ? file.hunks.flatMap((hunk) => hunk.rows.filter(holdsQuery)) : [];
  return rows.length ? [...new Set(rows.map((row) => `${file.id}:${anchorsOf(asRow(row))[0]}`))] : [file.id];
}

let lastMatch = null;
function stepMatch(step) {
  const files = everyFile().filter((file) => file.shown);
  const matches = files.flatMap(matchesIn);
  if (!matches.length) return;
  const last = matches.indexOf(lastMatch);
  const first = matchesIn(files.find((file) => file.pack === state.pack) ?? files[0])[0];
  const index = last < 0 ? matches.indexOf(first) : (last + step + matches.length) % matches.length;
  follow((lastMatch = matches[index]));
  if (matches.length > 1) tell(`Match ${number(index + 1)} of ${number(matches.length)}. Enter goes to the next.`);
}

function readFilters() {
  const before = state.query;
  state.query = $("#search").value.trim().toLowerCase();
  state.kind = $("#kind").value;
  state.hideViewed = $("#unviewed").checked;
  state.statuses = new Set($$("#statuses input:checked").map((box) => box.value));
  lastMatch = null;
  tell("");
  showMatches();
  if (state.query !== before) redrawInPlace();
  else for (const file of state.pack.files) if (file.stale) nearScreen.observe(file.card);
}

function clearFilters() {
  $("#filters").reset();
  readFilters();
}

function watchFilters() {
  $("#filters").addEventListener("input", readFilters);
  $("#kind").addEventListener("change", readFilters);
  $("#filters").addEventListener("submit", (event) => event.preventDefault());
  $("#unsearched").addEventListener("toggle", listUnsearched);
  $("#next-match").addEventListener("click", () => stepMatch(1));
  $("#clear").addEventListener("click", () => {
    clearFilters();
    focusOn($("#filters"));
  });
}
