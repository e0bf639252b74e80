/** `changes.diff`, read for display alone. See docs/protocol/changes.md. */

import { CHANGES_VERSION } from "spec/constants/spaces.ts";
import { utf8 } from "../../core/bytes.ts";
import { newerFormat } from "../../core/entry.ts";
import { Refusal } from "../../core/refusal.ts";
import { decodeJson, isObject } from "../../core/text.ts";

export interface FileChange {
  name: string;
  /** What its lines do not show: that it is new, renamed, binary, a link or executable. */
  notes: string[];
  added: number;
  removed: number;
  lines: string[];
}

/** A commit, or with no `id` the uncommitted work. */
export interface Layer {
  id: string;
  subject: string;
  files: FileChange[];
}

export interface Changes {
  layers: Layer[];
  /** Each path that is not here as its sender has it, and why. */
  caveats: [string, string][];
}

const MODES: Record<string, string> = { 100755: "executable", 120000: "link", 160000: "submodule" };
const ESCAPES: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };

const unreadable = () =>
  new Refusal(
    "invalid_changes",
    "They are not in Onward's format. Ask their sender for them again.",
  );

export function parseChanges(text: string): Changes {
  // Only LF ends a line: a pattern's `^` would also match after a CR in a file's content.
  const [first, ...rest] = text.replace(/\n$/, "").split("\n");
  const [, version, json] = /^onward-changes (\d{1,9}) (.*)$/s.exec(first) ?? [];
  if (!version || !rest[0]?.startsWith("=== ")) throw unreadable();
  if (Number(version) > CHANGES_VERSION) {
    throw newerFormat(`These changes are in format ${version}`);
  }
  const header = decodeJson(json);
  if (!isObject(header)) throw unreadable();
  const caveats = [header.incomplete, header.unsent].filter(isObject)
    .flatMap((each) =>
      Object.entries(each).map(([path, why]): [string, string] => [path, `${why}`])
    );
  return { layers: split(rest, "=== ").map(layerOf), caveats };
}

/** The runs of lines that each begin with `mark`. */
function split(lines: string[], mark: string): string[][] {
  const runs: string[][] = [];
  for (const line of lines) {
    if (line.startsWith(mark)) runs.push([]);
    runs.at(-1)?.push(line);
  }
  return runs;
}

function layerOf([title, ...lines]: string[]): Layer {
  const id = /^=== commit (\w+)$/.exec(title)?.[1] ?? "";
  const start = lines.findIndex((line) => !line.startsWith("| "));
  // git also applies a patch with no such first line, and here that would be no file at all.
  if (start >= 0 && !lines[start].startsWith("diff --git ")) throw unreadable();
  const subject = id ? lines[lines.indexOf("| ") + 1]?.slice(2) ?? "" : "";
  return { id, subject, files: split(lines, "diff --git ").map(fileOf) };
}

function fileOf(all: string[]): FileChange {
  const start = all.findIndex((line) => /^(?:@@ |GIT binary patch)/.test(line));
  const [head, body] = start < 0 ? [all, []] : [all.slice(0, start), all.slice(start)];
  const after = (label: string) => head.find((line) => line.startsWith(label))?.slice(label.length);
  const binary = body[0]?.startsWith("GIT");
  const lines = binary ? [] : body;
  const [from, to] = [after("rename from "), after("rename to ")];
  const [created, changed] = [after("new file mode "), after("new mode ")];
  // With no rename the two names are equally long, whatever they hold.
  const both = after("diff --git ")!;
  const name = to ? unquoted(to) : unquoted(both.slice(0, both.length >> 1)).slice("a/".length);
  // git goes by these lines too, so a patch could otherwise change a file that is not listed.
  const sides = { "--- ": from ? unquoted(from) : name, "+++ ": name };
  const agrees = (line: string) =>
    Object.entries(sides).every(([label, path]) => {
      if (!line.startsWith(label)) return true;
      const given = unquoted(line.slice(label.length).replace(/\t$/, ""));
      return given === "/dev/null" || given.slice("a/".length) === path;
    });
  if (after("copy to ") || !head.every(agrees) || !split(lines, "@@ ").every(isWhole)) {
    throw unreadable();
  }
  const notes = [
    created && "new",
    after("deleted file mode ") && "deleted",
    from && `renamed from ${unquoted(from)}`,
    binary && "binary",
    MODES[created ?? changed ?? ""] ?? (changed && "no longer executable"),
  ];
  return {
    name,
    notes: notes.filter((note) => typeof note === "string"),
    added: lines.filter((line) => line[0] === "+").length,
    removed: lines.filter((line) => line[0] === "-").length,
    lines,
  };
}

/** Whether a hunk has just the lines that it announces, and so no other file's patch after them. */
function isWhole([first, ...lines]: string[]): boolean {
  const [, old = "1", fresh = "1"] = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(first) ?? [];
  const without = (margins: string[]) =>
    lines.filter(([margin]) => !margins.includes(margin)).length;
  return without(["+", "\\"]) === Number(old) && without(["-", "\\"]) === Number(fresh);
}

/** git puts an unusual name in quotes, with C's escapes for its bytes. */
function unquoted(name: string): string {
  if (name[0] !== '"') return name;
  const bytes = [...name.slice(1, -1).matchAll(/\\([0-7]{3})|\\(.)|./gsu)].flatMap(
    ([char, octal, escaped]) =>
      octal ? [parseInt(octal, 8)] : ESCAPES[escaped] ?? [...utf8(escaped ?? char)],
  );
  return new TextDecoder().decode(Uint8Array.from(bytes));
}
