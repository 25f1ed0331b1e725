// Pairs removed lines with the added lines that replace them, and finds the words that differ.

const WORD = /\w+|\s+|[^]/gu;
const MOST_WORD_CELLS = 40000;
const MOST_LINE_CELLS = 2500;
const LEAST_LIKENESS = 0.4;

// The pairs of indexes, in order on both sides, whose scores have the greatest sum.
function bestPairs(oldCount, newCount, score) {
  const best = Array.from({ length: oldCount + 1 }, () => new Float64Array(newCount + 1));
  for (let x = oldCount - 1; x >= 0; x--) {
    for (let y = newCount - 1; y >= 0; y--) {
      best[x][y] = Math.max(best[x + 1][y], best[x][y + 1], best[x + 1][y + 1] + score(x, y));
    }
  }
  const pairs = [];
  for (let x = 0, y = 0; x < oldCount && y < newCount; ) {
    const gain = score(x, y);
    if (gain > 0 && best[x][y] === best[x + 1][y + 1] + gain) pairs.push([x++, y++]);
    else if (best[x][y] === best[x + 1][y]) x++;
    else y++;
  }
  return pairs;
}

function likeness(one, other) {
  let shared = 0;
  for (const word of one) shared += other.has(word);
  const share = (2 * shared) / (one.size + other.size || 1);
  return share >= LEAST_LIKENESS ? share : 0;
}

function pairLines(removed, added) {
  const vocabulary = (row) => new Set(row.aside ? [] : row.text.match(/\w+|\S/gu));
  if (!removed.length || !added.length) return [];
  if (removed.length === 1 && added.length === 1 && added[0].column) return [[0, 0]];
  const olds = removed.map(vocabulary);
  const news = added.map(vocabulary);
  if (olds.length * news.length <= MOST_LINE_CELLS) {
    return bestPairs(olds.length, news.length, (x, y) => likeness(olds[x], news[y]));
  }
  return olds.flatMap((words, x) => (x < news.length && likeness(words, news[x]) ? [[x, x]] : []));
}

function unmatchedRanges(words, matched) {
  const ranges = [];
  let offset = 0;
  words.forEach((word, index) => {
    const bridge = !word.trim() && ranges.at(-1)?.[1] === offset && !matched.has(index + 1);
    if (!matched.has(index) || (bridge && index + 1 < words.length)) {
      if (ranges.at(-1)?.[1] === offset) ranges.at(-1)[1] += word.length;
      else ranges.push([offset, offset + word.length, "word"]);
    }
    offset += word.length;
  });
  return ranges;
}

// The ranges of characters to mark in the old text and in the new.
function changedWords(oldText, newText) {
  const olds = oldText.match(WORD) ?? [];
  const news = newText.match(WORD) ?? [];
  const shortest = Math.min(olds.length, news.length);
  const pairs = [];
  let head = 0;
  let tail = 0;
  while (head < shortest && olds[head] === news[head]) pairs.push([head, head++]);
  while (head + tail < shortest && olds.at(-1 - tail) === news.at(-1 - tail)) {
    tail++;
    pairs.push([olds.length - tail, news.length - tail]);
  }
  const [oldCount, newCount] = [olds.length - head - tail, news.length - head - tail];
  if (oldCount * newCount <= MOST_WORD_CELLS) {
    const score = (x, y) => (olds[head + x] === news[head + y] ? news[head + y].length : 0);
    for (const [x, y] of bestPairs(oldCount, newCount, score)) pairs.push([head + x, head + y]);
  }
  return [olds, news].map((words, side) => unmatchedRanges(words, new Set(pairs.map((pair) => pair[side]))));
}

// Marks the changed words in one run of changed rows, and gives its rows side by side.
function alignRun(removed, added) {
  const lines = [];
  let [x, y] = [0, 0];
  const fillTo = (oldEnd, newEnd) => {
    while (x < oldEnd || y < newEnd) lines.push([x < oldEnd ? removed[x++] : null, y < newEnd ? added[y++] : null]);
  };
  for (const [oldIndex, newIndex] of pairLines(removed, added)) {
    const [before, after] = [removed[oldIndex], added[newIndex]];
    [before.words, after.words] = changedWords(before.text, after.text);
    fillTo(oldIndex, newIndex);
    fillTo(oldIndex + 1, newIndex + 1);
  }
  fillTo(removed.length, added.length);
  return lines;
}
