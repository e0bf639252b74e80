/**
 * Which lines two sides changed in one text. core/lines.py gives the same answers.
 *
 * Work is counted in steps, not seconds, so that it is bounded and yet the same everywhere. With no
 * steps left, a stretch counts as changed as a whole: that can cost a question, but never an edit.
 */

import { same } from "./text.ts";

/** The steps that are left for all the texts of one merge. */
export interface Allowance {
  steps: number;
}

/** What each side has in place of the base's lines from `start` to before `end`. */
export interface Region {
  start: number;
  end: number;
  mine: string[];
  theirs: string[];
  overlaps: boolean;
}

interface Hunk {
  start: number;
  end: number;
  side: number;
  lines: string[];
}

type Pair = [number, number];

/** Each stretch that was changed. Unless it `overlaps`, both its sides hold what to keep. */
export function regions(base: string[], mine: string[], theirs: string[], allowance: Allowance) {
  const cost = 2 * base.length + mine.length + theirs.length;
  if (cost > allowance.steps) return [{ start: 0, end: base.length, mine, theirs, overlaps: true }];
  allowance.steps -= cost;
  const all = [...hunks(base, mine, 0, allowance), ...hunks(base, theirs, 1, allowance)]
    .sort((a, b) => a.start - b.start || a.end - b.end);
  const found: Region[] = [];
  for (const { end, cluster } of clusters(all)) {
    const { start } = cluster[0];
    let [own, other] = [0, 1].map((side) => cluster.filter((each) => each.side === side))
      .map((each) => patched(base, start, end, each.length ? each : cluster));
    if (includes(own, other, base.slice(start, end))) other = own;
    else if (includes(other, own, base.slice(start, end))) own = other;
    const [last, overlaps] = [found.at(-1), !same(own, other)];
    const between = base.slice(last?.end ?? start, start);
    if (overlaps && last?.overlaps && between.every((line) => ["", "\r"].includes(line))) {
      // Paragraphs that both rewrote are one question.
      for (const line of between.concat(own)) last.mine.push(line);
      for (const line of between.concat(other)) last.theirs.push(line);
      last.end = end;
    } else found.push({ start, end, mine: own, theirs: other, overlaps });
  }
  return found;
}

/** Whether all that `other` did is to put lines around `old`, which `one` did too. */
function includes(one: string[], other: string[], old: string[]): boolean {
  const [head, tail] = sharedEnds(one, other);
  return same(other.slice(head, other.length - tail), old);
}

/** The lengths of the start and of the end that two texts, or two lists of lines, share. */
export function sharedEnds<T extends string | string[]>(one: T, other: T): [number, number] {
  const shorter = Math.min(one.length, other.length);
  let [head, tail] = [0, 0];
  while (head < shorter && one[head] === other[head]) head++;
  while (head + tail < shorter && one.at(-1 - tail) === other.at(-1 - tail)) tail++;
  return [head, tail];
}

/** Hunks belong together if they share a line, or if both sides add lines at one point. */
function* clusters(all: Hunk[]) {
  let [cluster, end] = [[] as Hunk[], 0];
  const grownTo = [-1, -1];
  for (const hunk of all) {
    const grows = hunk.lines.length > hunk.end - hunk.start;
    const meets = hunk.start < end || grows && grownTo[1 - hunk.side] === hunk.start;
    if (cluster.length && !meets) {
      yield { end, cluster };
      cluster = [];
    }
    cluster.push(hunk);
    end = Math.max(end, hunk.end);
    if (grows) grownTo[hunk.side] = hunk.end;
  }
  if (cluster.length) yield { end, cluster };
}

/** The base's lines from `start` to before `end`, with some stretches replaced. */
export function patched(base: string[], start: number, end: number, by: Omit<Hunk, "side">[]) {
  const pieces = [];
  for (const hunk of by) {
    pieces.push(base.slice(start, hunk.start), hunk.lines);
    start = hunk.end;
  }
  return [...pieces, base.slice(start, end)].flat();
}

/** Lines that are replaced one for one are a hunk each, if there were steps to see that. */
function* hunks(old: string[], fresh: string[], side: number, allowance: Allowance) {
  let [x, y] = [0, 0];
  for (const [i, j] of [...matches(old, fresh, allowance), [old.length, fresh.length]]) {
    if (i - x !== j - y || allowance.steps < 0 && i > x) {
      yield { start: x, end: i, side, lines: fresh.slice(y, j) };
    } else {
      for (; x < i; x++, y++) {
        if (old[x] !== fresh[y]) yield { start: x, end: x + 1, side, lines: [fresh[y]] };
      }
    }
    [x, y] = [i + 1, j + 1];
  }
}

/** The positions of the lines that stayed, in order. */
function* matches(old: string[], fresh: string[], allowance: Allowance): Generator<Pair> {
  let [x, y] = [0, 0];
  for (const [i, j] of [...anchors(old, fresh), [old.length, fresh.length]]) {
    while (x < i && y < j && old[x] === fresh[y]) yield [x++, y++];
    const shorter = Math.min(i - x, j - y);
    let tail = 0;
    while (tail < shorter && old[i - 1 - tail] === fresh[j - 1 - tail]) tail++;
    if (tail < shorter) {
      const pairs = common(old.slice(x, i - tail), fresh.slice(y, j - tail), allowance);
      for (const [a, b] of pairs) yield [x + a, y + b];
    }
    for (; tail > 0; tail--) yield [i - tail, j - tail];
    if (i < old.length) yield [i, j];
    [x, y] = [i + 1, j + 1];
  }
}

/** The longest run, in order, of the lines that each text has just once: patience sorting. */
function anchors(old: string[], fresh: string[]): Pair[] {
  const [inOld, inFresh] = [old, fresh].map((lines) => {
    const where = new Map<string, number>();
    lines.forEach((line, i) => where.set(line, where.has(line) ? -1 : i));
    return where;
  });
  const pairs = [...inOld].map(([line, i]): Pair => [i, inFresh.get(line) ?? -1])
    .filter(([i, j]) => i >= 0 && j >= 0);
  const tops: number[] = [];
  const piles = pairs.map(([, j]) => {
    let [low, high] = [0, tops.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (tops[middle] < j) low = middle + 1;
      else high = middle;
    }
    tops[low] = j;
    return low;
  });
  const run: Pair[] = [];
  for (let n = pairs.length - 1; n >= 0; n--) {
    if (piles[n] === tops.length - 1 - run.length) run.push(pairs[n]);
  }
  return run.reverse();
}

/**
 * A longest common subsequence by Myers's method, or none if the steps run out.
 * `rows[d][n]` is how far into `old` one gets with `d` edits, of which `n` are deletions.
 */
function common(old: string[], fresh: string[], allowance: Allowance): Pair[] {
  const rows: number[][] = [];
  for (let edits = 0;; edits++) {
    rows.push([]);
    for (let deletions = 0; deletions <= edits; deletions++) {
      const [start] = step(rows, edits, deletions);
      const shift = edits - 2 * deletions;
      let x = start;
      while (x < old.length && x + shift < fresh.length && old[x] === fresh[x + shift]) x++;
      allowance.steps -= 1 + x - start;
      if (allowance.steps < 0) return [];
      rows[edits].push(x);
      if (x >= old.length && x + shift >= fresh.length) return traced(rows, deletions);
    }
  }
}

/** Where the last edit of the furthest path ends in `old`, and the deletions before it. */
function step(rows: number[][], edits: number, deletions: number): Pair {
  if (!edits) return [0, 0];
  const row = rows[edits - 1];
  return !deletions || deletions < edits && row[deletions - 1] < row[deletions]
    ? [row[deletions], deletions]
    : [row[deletions - 1] + 1, deletions - 1];
}

function traced(rows: number[][], deletions: number): Pair[] {
  const pairs: Pair[] = [];
  for (let edits = rows.length - 1; edits >= 0; edits--) {
    const [start, before] = step(rows, edits, deletions);
    const shift = edits - 2 * deletions;
    for (let x = rows[edits][deletions] - 1; x >= start; x--) pairs.push([x, x + shift]);
    deletions = before;
  }
  return pairs.reverse();
}
