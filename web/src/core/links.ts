/** Links: `<relay>/h/<id>#<secret>`, and the repair of what chat apps do to them. */

import { ID_CHARS, MAX_LINK_CHARS, SECRET_CHARS } from "spec/constants/page.ts";
import { fromHex } from "./bytes.ts";
import { Keys } from "./keys.ts";
import { Refusal, refused } from "./refusal.ts";

const WORD = String.raw`\p{L}\p{N}_`;
// Both cases are spelled out: ignoring case would take a long s for an ASCII letter.
const SCHEME = "[hH][tT][tT][pP][sS]?";
const EDGE = "[a-zA-Z0-9]";
const HOST = String.raw`(?:\[[0-9a-fA-F:.]+\]|${EDGE}(?:[${WORD}.-]*${EDGE})?)(?::\d{1,5})?`;
const PATH = String.raw`(?:/[${WORD}.~-]+)*`;
const RELAY = new RegExp(`^[\\s\x85]*(?:(${SCHEME})://)?(${HOST})(${PATH})/*[\\s\x85]*$`, "u");
const ADDRESS = new RegExp(
  `(?:${SCHEME}://|(?<![${WORD}./:-]))${HOST}${PATH}(?=/[hH]/(${EDGE}+))`,
  "gu",
);
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/i;
const INVISIBLE = /[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\\]/g;
// Mail wraps long lines, and marks the rest of a quoted one.
const WRAP = /=?[ \t]*\r?\n[ \t>]*/g;
const SECRET = new RegExp(`(?=([ev][a-z2-7]{${SECRET_CHARS - 1}}))`, "g");

/** A log on a relay. */
export interface Link {
  relay: string;
  keys: Keys;
}

export const accessOf = (keys: Keys) => keys.allows("edit") ? "edit" : "view";

/** The link as people pass it on, which never holds the owner's secret. */
export function urlOf({ relay, keys }: Link, access: "edit" | "view" = accessOf(keys)): string {
  return `${relay}/h/${keys.id}#${keys.text(access)}`;
}

export const isLoopback = (relay: string) => LOOPBACK.test(new URL(relay).hostname);

/** A relay's address in its one spelling. With no scheme it is HTTPS, unless it is local. */
export function parseRelay(text: string): string {
  const [, given, host = "", path] = RELAY.exec(text) ?? [];
  const [, name, port = ""] = /^(.*?)(?::(\d+))?$/.exec(host.toLowerCase())!;
  if (!name || Number(port) > 65_535 || name[0] === "[" && !URL.canParse(`http://${name}`)) {
    throw new Refusal(
      "invalid_relay",
      "That is not a relay's address. Give one like https://relay.example.org.",
    );
  }
  const scheme = given?.toLowerCase() ?? (LOOPBACK.test(name) ? "http" : "https");
  const usual = !port || Number(port) === (scheme === "http" ? 80 : 443);
  return `${scheme}://${name}${usual ? "" : `:${port}`}${path}`;
}

/** The one link in `text`. The id follows from the secret, so a repair is never a guess. */
export async function parseLink(text: string): Promise<Link> {
  if (text.length > MAX_LINK_CHARS) {
    throw new Refusal("invalid_link", "That is too long to be a link. Pass the link alone.");
  }
  text = unquote(unquote(text)).replace(INVISIBLE, "");
  try {
    return await find(text);
  } catch (error) {
    if (refused(error, "ambiguous_link")) throw error;
    return find(text.replace(WRAP, ""));
  }
}

/** Without the escapes, invisible marks and line wraps that chat and mail put into a link. */
export function unmangled(text: string): string {
  return unquote(unquote(text.slice(0, MAX_LINK_CHARS))).replace(INVISIBLE, "").replace(WRAP, "");
}

/** A short code as it was meant: without escapes, full-width letters or invisible marks. */
export const asTyped = (text: string) => unquote(text).normalize("NFKC").replace(/\p{Cf}/gu, "");

/** Unlike decodeURIComponent, this lets a stray percent sign be. */
export function unquote(text: string): string {
  const decode = (run: string) => new TextDecoder().decode(fromHex(run.replaceAll("%", "")));
  return text.replace(/(%[0-9a-f]{2})+/gi, decode);
}

async function find(text: string): Promise<Link> {
  const addresses = [...text.matchAll(ADDRESS)];
  if (!addresses.length) {
    throw new Refusal(
      "invalid_link",
      "That is not a handoff link, which looks like https://RELAY/h/ID#KEY. " +
        "Copy the whole link again.",
    );
  }
  const links = new Map<string, Link>();
  let [id, tail] = ["", ""];
  for (const [i, address] of addresses.entries()) {
    id = address[1].toLowerCase();
    const start = address.index + address[0].length + "/h/".length + id.length;
    tail = text.slice(start, addresses[i + 1]?.index).toLowerCase();
    for (const [, secret] of tail.matchAll(SECRET)) {
      const keys = await Keys.fromText(secret);
      if (keys?.id !== id) continue;
      const link = { relay: parseRelay(address[0]), keys };
      links.set(urlOf(link), link);
    }
  }
  if (links.size > 1) {
    throw new Refusal("ambiguous_link", "That holds more than one link. Pass one of them alone.");
  }
  const [link] = links.values();
  if (link) return link;
  throw diagnose(id, tail);
}

function diagnose(id: string, tail: string): Refusal {
  const key = /#([a-z0-9]+)/.exec(tail)?.[1] ?? "";
  if (!key && id.length >= ID_CHARS) {
    return new Refusal(
      "missing_key",
      "This link has lost its key, the part after '#'. Nobody can open it without that. " +
        "Ask its sender for the whole link.",
    );
  }
  if (key.length < SECRET_CHARS) {
    return new Refusal(
      "cut_key",
      `This link was cut short: its key has ${key.length} of ${SECRET_CHARS} characters. ` +
        "Copy the whole link again, to its very end.",
    );
  }
  return new Refusal(
    "damaged_link",
    "This link's key does not match its id, so a character was changed on the way. " +
      "Copy the link again instead of retyping it.",
  );
}
