/** What Home's box takes. A new kind is one more row. */

import { ALPHABET, CODE_LETTERS, MAX_LINK_CHARS, SECRET_CHARS } from "spec/constants/page.ts";
import { relay } from "../client/relay.ts";
import { lettersOf, parseCode } from "../codes/typed.ts";
import { Keys } from "../core/keys.ts";
import { parseLink, unmangled, urlOf } from "../core/links.ts";
import { Refusal } from "../core/refusal.ts";
import { hasInvitation, hasPhrase, startOf } from "../devices/recognising.ts";
import { fetched } from "../ui/controls.tsx";
import { unsupported } from "../ui/opening.ts";
import { navigate } from "../ui/router.ts";
import { importNote } from "./importer.tsx";

export interface Kind {
  /** Completes "This is …". */
  what: string;
  /** On its button. */
  verb: string;
  /** `text` is without what chat and mail put into a link. "maybe" lets other kinds be offered. */
  recognise(text: string): "surely" | "maybe" | false;
  /** It uses something up, so a paste alone does not take it. */
  spends?: boolean;
  /** `pressed` is false after a paste. Gives false if the text was not taken after all. */
  take(text: string, pressed: boolean): Promise<boolean | void>;
}

// More than this around a link, and it may be a note that mentions one.
const MAX_CHATTER = 300;
const MAX_CODE_CHARS = 40;
const KEY_ALONE = new RegExp(`^#?([ev][a-z2-7]{${SECRET_CHARS - 1}})$`, "i");
const THREE_GROUPS = /^[a-z\d]{2,4}([^a-z\d]{1,3})[a-z\d]{2,4}\1[a-z\d]{2,4}$/i;

const mentions = (pattern: RegExp) => (text: string) =>
  pattern.test(text) && (text.length > MAX_CHATTER || /^#+ /.test(text) ? "maybe" : "surely");

const spells = (text: string, count: number) =>
  new RegExp(`^[${ALPHABET}]{${count}}$`).test(lettersOf(text.normalize("NFKC")));

const isShort = (text: string) => text.length <= MAX_CODE_CHARS && !text.includes("/");

/** Another relay's page would get the key, so going there takes a press. */
function go(url: string, pressed: boolean): boolean {
  if (url.startsWith(`${relay.url}/`)) navigate(url);
  else if (pressed) location.assign(url);
  else return false;
  return true;
}

export const NOTE: Kind = {
  what: "a note, an export or a chatbot's answer",
  verb: "Import",
  recognise: () => "maybe",
  take: importNote,
};

const loadEntering = () => fetched(import("../devices/ui/entering.tsx"));

export async function takeFile(file: File): Promise<unknown> {
  const text = await startOf(file);
  const isSecret = hasInvitation(text) || hasPhrase(text);
  return isSecret ? (await loadEntering()).offer(text) : importNote(file);
}

/** The first that is sure wins. */
const KINDS: Kind[] = [
  // Text that holds one of these two is never offered as a note: an agent can read the draft.
  {
    what: "an invitation to add this browser to your devices",
    verb: "Open the invitation",
    recognise: (text) => hasInvitation(text) && "surely",
    take: async (text, pressed) =>
      go(await (await loadEntering()).addressOfInvitation(text), pressed),
  },
  {
    what: "a recovery phrase",
    verb: "Restore from it",
    recognise: (text) => hasPhrase(text) && "surely",
    take: async (text) => (await loadEntering()).offer(text),
  },
  {
    what: "an invitation to a space",
    verb: "Open the invitation",
    recognise: mentions(/onward_inv_/i),
    async take(text, pressed) {
      const { invitationUrl, parseInvitation } = await fetched(import("./invitations.ts"));
      return go(invitationUrl(await parseInvitation(text)), pressed);
    },
  },
  {
    what: "a handoff's link",
    verb: "Open the handoff",
    recognise: (text) => KEY_ALONE.test(text) ? "surely" : mentions(/\/h\/[a-z2-7]{16}/i)(text),
    async take(text, pressed) {
      const key = KEY_ALONE.exec(unmangled(text).trim())?.[1];
      const keys = key && await Keys.fromText(key.toLowerCase());
      return go(urlOf(keys ? { relay: relay.url, keys } : await parseLink(text)), pressed);
    },
  },
  {
    what: "the address of a space",
    verb: "Open the space",
    recognise: (text) => text.startsWith(`${relay.url}/s/`) && !/\s/.test(text) && "surely",
    take: (text) => Promise.resolve(go(unmangled(text).trim(), true)),
  },
  {
    what: "a code that pairs with another device or agent",
    verb: "Connect",
    spends: true,
    recognise(text) {
      if (!isShort(text)) return mentions(/\/c\/?#[a-z]{3}/i)(text);
      return spells(text, CODE_LETTERS + 1) ? "surely" : THREE_GROUPS.test(text) && "maybe";
    },
    async take(text) {
      const refusal = unsupported();
      if (refusal) throw refusal;
      await (await fetched(import("../channels/screen.tsx"))).join(text);
    },
  },
  {
    what: "a one-shot code",
    verb: "Read the code",
    spends: true,
    recognise(text) {
      // In three groups it is the other kind less a letter, and the relay must not get that.
      if (isShort(text)) return !THREE_GROUPS.test(text) && spells(text, CODE_LETTERS) && "surely";
      const last = /^\S+\/([^/\s]+)\/?$/.exec(text.slice(0, MAX_CHATTER))?.[1] ?? "";
      return spells(last, CODE_LETTERS) && (text.includes(location.host) ? "surely" : "maybe");
    },
    async take(text) {
      const { relay: named, letters } = parseCode(text);
      if (named && new URL(named).host !== location.host) return go(`${named}/${letters}`, true);
      await (await fetched(import("../codes/reading.tsx"))).read(text);
      navigate(`${relay.url}/${letters}`);
    },
  },
  {
    what: "a Space Key",
    verb: "Open the space",
    recognise: mentions(/onward_sk_/i),
    take() {
      const message = "A Space Key is for an agent and must stay secret. To add " +
        "this browser to the space, paste an invitation instead.";
      return Promise.reject(new Refusal("invalid_input", message));
    },
  },
  NOTE,
];

/** What `typed` is, or all that it may be. */
export function kindsOf(typed: string): Kind[] {
  if (typed.length > MAX_LINK_CHARS) return [NOTE];
  const text = unmangled(typed).trim();
  if (!text) return [];
  const sure = KINDS.find((kind) => kind.recognise(text) === "surely");
  return sure ? [sure] : KINDS.filter((kind) => kind.recognise(text));
}
