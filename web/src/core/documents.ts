/** A file or a paste that someone wrote or exported, as state. Loaded on demand. */

import rules from "spec/notes.json" with { type: "json" };
import { type Imported, importJson } from "./imports.ts";
import { readNote } from "./notes.ts";
import { readPrintout } from "./printouts.ts";
import { Refusal } from "./refusal.ts";
import { unwrapped } from "./replies.ts";
import { strip } from "./strings.ts";
import { decodeJson } from "./text.ts";

// An export holds every version, so it can be far larger than any one state.
const MAX_FILE_BYTES = 256 * 1024 * 1024;

const OURS = /^\s*\{.*"(?:objective|operations)"\s*:/s;
// Prose can open with a brace or a bracket too: a template tag, a link, a checkbox.
const JSON_START = /^(?:(\/[/*].*\r?\n\s*)?\{\s*(["'“}]|\w+\s*:|\/\/)|\[\s*[{"]|\[{8})/;
// JSON Lines, or the conversation in a chat app's export.
const TRANSCRIPT = /^\{"[^\n]*\}\r?\n\{"|^[[\s]*\{\s*"[^]*?"(?:mapping|(?:chat_)?messages)": ?[[{]/;

/** State as JSON, an export or a Markdown note. Broken JSON is refused, never taken for prose. */
export async function readDocument(source: Blob | string): Promise<Imported> {
  const text = typeof source === "string" ? source.toWellFormed() : await textOf(source);
  const { language = "none", content = "", chatter } = unwrapped(text) ?? {};
  // Prose around other JSON is a note that quotes it.
  const isJson = ["", "json"].includes(language) && (!chatter || OURS.test(content));
  const bare = strip(isJson ? content : text).trim();
  if (!bare) throw new Refusal("invalid_input", "That is empty. Give a Markdown note or JSON.");
  if (bare.startsWith('{"format":"onward-pack"')) {
    throw new Refusal("invalid_input", "This is a pack. Open it with `onward unpack FILE LINK`.");
  }
  if (TRANSCRIPT.test(bare.slice(0, 1 << 20))) throw transcript();
  if (JSON_START.test(bare)) {
    const value = decodeJson(bare);
    if (Object.hasOwn(value ?? {}, "data_files") && bare.includes('"export_url"')) {
      throw new Refusal("unknown_format", rules.remarks.manifest);
    }
    return importJson(value);
  }
  return readPrintout(text) ?? readNote(text);
}

const transcript = () =>
  new Refusal(
    "unknown_format",
    "This looks like an agent's transcript or a chat app's export. Save it with " +
      "`onward save FILE`, which finds the state of the work in it and removes secrets.",
  );

async function textOf(file: Blob): Promise<string> {
  if (await file.slice(0, 4).text() === "PK\x03\x04") throw transcript();
  if (file.size > MAX_FILE_BYTES) {
    throw new Refusal("too_large", "This file is over 256 MiB. Save it with `onward save FILE`.");
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    throw new Refusal("invalid_input", "This is not UTF-8 text. Save it as UTF-8.");
  }
}
