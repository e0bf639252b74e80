/** The handoffs that a space lists: giving one a code, and what each is called now. */

import { ALPHABET } from "spec/constants/page.ts";
import { SPACE_LETTERS } from "spec/constants/spaces.ts";
import { Reader } from "../client/handoffs.ts";
import { sha256, utf8 } from "../core/bytes.ts";
import { Keys } from "../core/keys.ts";
import { refused } from "../core/refusal.ts";
import { titleOf } from "../core/state.ts";
import { peek } from "./pointers.ts";
import { newEvent, type Space } from "./space.ts";

/** Members can then do what `access` says. Gives the code, which the command would choose too. */
export async function share(space: Space, keys: Keys, access: "edit" | "view"): Promise<string> {
  const { state } = await peek(keys);
  await space.sync();
  const [code, secret] = [await codeFor(space, keys), keys.text(access)];
  if (!space.handoffs.some((each) => each.code === code && each.secret === secret)) {
    await space.write(newEvent("share", { code, secret, title: titleOf(state) }));
  }
  return code;
}

async function codeFor(space: Space, { id }: Keys): Promise<string> {
  for (let salt = 0;; salt++) {
    const digest = (await sha256(utf8(`${id}/${salt}`))).subarray(0, SPACE_LETTERS);
    const code = Array.from(digest, (byte) => ALPHABET[byte % ALPHABET.length]).join("");
    const old = space.position.state.handoffs.get(code);
    if (!old || (await Keys.fromText(old.secret))!.id === id) return code;
  }
}

export type Latest = { title: string; version: number; time: number } | "gone";

/** By secret. A relay limits how often one may ask for what is gone, so that is asked once. */
const known = new Map<string, Latest>();

export const lastKnown = (secret: string) => known.get(secret);

/** The body is fetched only if there is a new version. */
export async function latestOf(secret: string): Promise<Latest> {
  const old = known.get(secret);
  if (old === "gone") return old;
  const keys = (await Keys.fromText(secret))!;
  try {
    const [head] = old ? await Array.fromAsync(new Reader(keys).log.walk({})) : [];
    if (old && head.entry.seq === old.version) return old;
    const { entry, state } = await peek(keys);
    known.set(secret, { title: titleOf(state), version: entry.seq, time: entry.time });
  } catch (error) {
    if (!refused(error, "gone", "revoked", "not_found")) throw error;
    known.set(secret, "gone");
  }
  return known.get(secret)!;
}
