// The "viewed" marks. They are tied to the bytes on both sides, so none carries over to another upgrade.

const storedMarks = (pack) => new Set(JSON.parse(memory.get(pack.key) ?? "[]"));
const isUnviewed = (file) => file.to_read && !file.viewed;

function loadMarks() {
  for (const pack of packages) {
    const marks = storedMarks(pack);
    for (const file of pack.files) {
      file.viewed = Boolean(file.to_read) && marks.has(file.path);
      if (file.checkbox) file.checkbox.checked = file.viewed;
    }
  }
}

function setViewed(file, viewed) {
  file.viewed = file.checkbox.checked = viewed;
  file.card.open = !viewed;
  if (file.card.getBoundingClientRect().top < 0) moveTo(file.card);
  // Read afresh, since another tab may have marked other files.
  const marks = storedMarks(file.pack);
  marks[viewed ? "add" : "delete"](file.path);
  memory.set(file.pack.key, marks.size ? JSON.stringify([...marks]) : null);
  showMatches();
}

// Never takes a mark away, and with no current file it marks nothing.
function markAndMoveOn() {
  const { file } = state;
  if (file && isUnviewed(file)) setViewed(file, true);
  const wanted = (each) => each.shown && isUnviewed(each);
  const next = filesFrom(file, 1).find(wanted) ?? state.pack.files.find(wanted);
  if (next) return goToFile(next);
  if (file?.shown) moveTo(file.card);
  const advice = packages.length > 1 ? " Press ] for the next package." : "";
  tell(`No file${isFiltered() ? " that the filters show" : ""} is left to view.${advice}`);
}

function showProgress() {
  const total = state.pack.to_read;
  const viewed = state.pack.files.filter((file) => file.viewed).length;
  Object.assign($("#progress progress"), { max: total || 1, value: viewed });
  $("#progress span").textContent = `${number(viewed)} of ${number(total)} viewed`;
  $("#progress").hidden = !total;
}

function watchMarks() {
  loadMarks();
  addEventListener("storage", () => {
    loadMarks();
    showMatches();
  });
}
