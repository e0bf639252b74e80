/** What tools observed: the map of files, the searches, and the commands with their outcomes. */

import {
  COMMANDS,
  LEADS,
  LOOKS,
  OUTCOMES,
  RECENT_COMMANDS,
  SEARCHES,
  SHARE,
} from "spec/constants/briefing.ts";
import * as ranks from "spec/constants/ranks.ts";
import { BLANK, type Said } from "../conversation.ts";
import { hopOf } from "../hops.ts";
import { bareLines, repeats, startOf } from "../passages.ts";
import { asText } from "../state.ts";
import { sorted } from "../strings.ts";
import { excerpt, type Json, unique } from "../text.ts";
import { bullet, newestFirst, type Offer } from "./fitting.ts";

const ENDINGS = new Map(Object.entries(OUTCOMES));

const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);

function folderOf(path: string): string {
  const folder = path.slice(0, path.lastIndexOf("/") + 1);
  return folder.replace(/(?<=[^/])\/+$/, "");
}

const placesOf = (paths: string[]) => new Map(sorted(unique(paths)).map((each, at) => [each, at]));

const fileOf = (change = "") => ({
  change,
  last: -1,
  edited: new Set<string>(),
  seen: new Set<string>(),
  removed: new Set<string>(),
});

function changeOf(file: Json): string {
  let change = asText(file.change ?? "changed");
  if (change === "deleted" && file.movedTo) {
    change = `moved to ${excerpt(asText(file.movedTo), 300)}`;
  }
  return hopOf(file) && file.basis === "agent" ? `${change}, but the result was not seen` : change;
}

export function* files(state: Json, entries: Said[]): Generator<Offer> {
  const known = new Map<string, ReturnType<typeof fileOf>>(
    state.files?.map((each: Json) => [each.path, fileOf(changeOf(each))]),
  );
  for (const [index, entry] of entries.entries()) {
    for (const path of entry.files) {
      const file = known.get(path) ?? fileOf();
      known.set(path, file);
      file.last = index;
      const names = entry.action === "edit" ? file.edited : file.seen;
      for (const name of entry.files.length === 1 ? entry.names : []) {
        // Inserted anew, so that the latest are last.
        names.delete(name);
        names.add(name);
        file.removed.delete(name);
      }
      for (const name of entry.files.length === 1 ? entry.removed : []) {
        file.edited.delete(name);
        file.seen.delete(name);
        file.removed.add(name);
      }
    }
  }
  const paths = [...known.keys()];
  const places = placesOf([...paths, ...paths.map(folderOf)]);
  yield* mentioned(entries, paths);
  for (const [index, [path, file]] of [...known].sort((a, b) => a[1].last - b[1].last).entries()) {
    const [folder, edited] = [folderOf(path), [...file.edited]];
    const seen = [...file.seen].filter((name) => !file.edited.has(name));
    const removed = [...file.removed].slice(-6);
    const first = file.change ? ranks.CHANGED_FILES : ranks.MAP;
    const lengths: [number, string[], string[]][] = [
      [first, edited.slice(-4), []],
      [Math.max(first, ranks.MAP), edited.slice(-12), seen.slice(-4)],
      [Math.max(first, ranks.BACKGROUND), edited.slice(-30), seen.slice(-12)],
    ];
    const [, allTouched, allShown] = lengths.at(-1)!;
    for (const [rank, touched, shown] of lengths) {
      const parts = [`${nameOf(path) || folder} (${file.change || "read"})`];
      if (touched.length) parts.push(`edits touched ${touched.join(", ")}`);
      if (removed.length) parts.push(`edits removed ${removed.join(", ")}`);
      if (shown.length) parts.push(`has ${shown.join(", ")}`);
      yield {
        rank: newestFirst(rank, index, known.size),
        section: "files",
        place: [places.get(folder)!, places.get(path)!],
        text: bullet(parts.join("; ")),
        whole: touched.length === allTouched.length && shown.length === allShown.length,
        share: SHARE,
        lead: `In ${excerpt(folder || ".", 300)}/`,
      };
    }
  }
}

/** The likeliest leads among the files that searches, listings and errors showed. */
function* mentioned(entries: Said[], known: string[]): Generator<Offer> {
  const folders = new Set(known.map(folderOf));
  // An output can name a file from any of its folders on.
  const opened = new Set(
    known.flatMap((path) => path.split("/").map((_, at, parts) => parts.slice(at).join("/"))),
  );
  const scores = new Map<string, number>();
  for (const [index, { mentions }] of entries.entries()) {
    const recency = 0.3 + 0.5 ** ((entries.length - index) / 30);
    for (const path of mentions.filter((path) => !opened.has(path))) {
      const score = recency * (folders.has(folderOf(path)) ? 2 : 1) / mentions.length ** 0.4;
      scores.set(path, (scores.get(path) ?? 0) + score);
    }
  }
  const ranked = [...scores].sort((a, b) => b[1] - a[1]).map(([path]) => path);
  const placed = new Set(ranked.filter((path) => path.includes("/")).map(nameOf));
  const best = ranked.filter((path) => !placed.has(path)).slice(0, LEADS);
  const homes = best.map(folderOf);
  const places = placesOf(homes);
  for (const [index, folder] of homes.entries()) {
    const names = best.filter((_, at) => at <= index && homes[at] === folder).map(nameOf);
    yield {
      rank: (index < Math.floor(LEADS / 3) ? ranks.MAP : ranks.BACKGROUND) + index / LEADS,
      section: "mentioned",
      place: [places.get(folder)!],
      text: bullet((folder && `${folder}/: `) + sorted(names).join(", ")),
      whole: homes.lastIndexOf(folder) === index,
      share: SHARE,
    };
  }
}

const asStep = ({ command, outcome = "unknown", output = "" }: Json): Said => ({
  ...BLANK,
  action: "check",
  text: command,
  outcome: asText(outcome),
  output: asText(output),
});

/** A look at the checkout says nothing without its output. */
const isTelling = ({ action, text }: Said) =>
  action === "check" || (action === "run" && text.search(LOOKS) !== 0);

/** The latest run of each. An earlier failure of a command that has since passed is stale. */
export function* commands(state: Json, entries: Said[]): Generator<Offer> {
  let steps = entries.filter(({ kind }) => kind === "step");
  if (!steps.length) steps = state.commands?.map(asStep) ?? [];
  const lastEdit = steps.findLastIndex(({ action }) => action === "edit");
  const latest = new Map(steps.map(({ action, text }, at) => [JSON.stringify([action, text]), at]));
  const order = [...latest.values()].sort((a, b) => a - b);
  const ran = order.filter((at) => isTelling(steps[at])).slice(-COMMANDS);
  const known = new Set(bareLines(asText(state.stop?.output ?? "")));
  for (const [index, at] of ran.entries()) {
    const { action, text, outcome, output } = steps[at];
    const matters = action === "check" || ["failed", "refused"].includes(outcome);
    const isRecent = ran.length - index <= RECENT_COMMANDS;
    if (!matters && !isRecent) continue;
    const plain = outcome === "passed" ? ": succeeded" : "";
    const stale = action === "check" && at < lastEdit ? ", before later edits" : "";
    const ended = matters ? `: ${ENDINGS.get(outcome) ?? outcome}${stale}` : plain;
    const line = `\`${excerpt(text, 160)}\`${ended}`;
    const shows = output && outcome === "failed" && at > lastEdit && !repeats(output, known);
    const lengths: [number, string][] = [
      [matters && isRecent ? ranks.MAP : ranks.BACKGROUND, line],
      [ranks.BACKGROUND, shows ? `${line}\n${startOf(output, 300)}` : line],
    ];
    for (const [rank, shown] of lengths) {
      yield {
        rank: newestFirst(rank, index, ran.length),
        section: "commands",
        place: [at],
        text: bullet(shown),
        whole: shown !== line || !shows,
        share: SHARE,
      };
    }
  }
  const searched = order.filter((at) => steps[at].action === "search" && steps[at].text)
    .slice(-SEARCHES);
  for (const [index, at] of searched.entries()) {
    const found = steps[at].mentions.slice(0, 3).map(nameOf).join(", ");
    const rank = searched.length - index <= 12 ? ranks.MAP : ranks.BACKGROUND;
    yield {
      rank: newestFirst(rank, index, searched.length),
      section: "searches",
      place: [at],
      text: bullet(`\`${excerpt(steps[at].text, 120)}\`${found && ` in ${found}`}`),
      share: SHARE,
    };
  }
}
