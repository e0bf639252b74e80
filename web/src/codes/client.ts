/** One-shot codes on this page's relay, which sees their text. */

import "../ui/loaded.ts";
import { MAX_CODE_BYTES } from "spec/constants/page.ts";
import { readSettings } from "../client/device.ts";
import { relay } from "../client/relay.ts";
import { warningsOf } from "../client/warnings.ts";
import { random, toHex, utf8 } from "../core/bytes.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { withoutSpaceKeys } from "../core/text.ts";
import { forgetCodes, type MadeCode, madeCodes } from "./records.ts";
import { parseCode } from "./typed.ts";

export interface Terms {
  minutes: number;
  once: boolean;
}

export type Made = MadeCode & { warnings: string[] };

interface Answer {
  code: string;
  url: string;
  revoke_key: string;
  expiresAt: string;
  warnings?: string[];
}

export interface Text {
  text: string;
  label: string;
}

export async function put({ text, label }: Text, { minutes, once }: Terms): Promise<Made> {
  if (!text) throw new Refusal("invalid_input", "There is no text yet. Type or paste some.");
  if (utf8(text).length > MAX_CODE_BYTES) {
    throw new Refusal(
      "too_large",
      "This is over 256 KiB, the most that a code holds. Pass it on as a handoff's link instead.",
    );
  }
  const terms = { ttl_minutes: minutes, burn_after_read: once };
  const body = withoutSpaceKeys({ content: text, label, ...terms, requestId: toHex(random(16)) });
  const answer: Answer = await relay.json("POST", "codes", {
    token: (await readSettings()).createToken,
    body,
  });
  const { code, url, revoke_key: revokeKey, warnings = [] } = answer;
  const expiresAt = Date.parse(answer.expiresAt);
  const made = { code, url, revokeKey, label: body.label, once, expiresAt };
  await madeCodes.put(code, made);
  const found = await warningsOf({ "the text": text, "the label": label });
  return { ...made, warnings: [...warnings, ...found] };
}

export async function get(typed: string): Promise<Text> {
  const { relay: named, letters } = parseCode(typed);
  if (named && new URL(named).host !== location.host) {
    throw new Refusal(
      "other_relay",
      `That code is on ${named}, and this page reaches only ${relay.url}. ` +
        "Open its link in the address bar.",
    );
  }
  try {
    const call = { body: { code: letters }, once: true };
    const found = await relay.json<Text>("POST", "slots/take", call);
    await forgetCodes(({ code, once }) => once && code === letters);
    return found;
  } catch (error) {
    if (!refused(error, "not_found_or_expired")) throw error;
    throw new Refusal(
      error.reason,
      `That code is unknown, expired, revoked or already read on ${relay.url}. If it was made on ` +
        "another relay, open its whole link. Otherwise ask its sender for a new one.",
    );
  }
}

export async function revoke(key: string): Promise<void> {
  if (!/^\W*[rs][\w\s-]{32,}\W*$/i.test(key)) {
    // Checked here, because a link pasted by mistake would give its key to the relay.
    throw new Refusal("invalid_revoke_key", "That is not a revoke key. Copy the whole key again.");
  }
  const forget = () => forgetCodes(({ revokeKey }) => key.includes(revokeKey));
  try {
    await relay.json("POST", "codes/revoke", { body: { revoke_key: key }, once: true });
  } catch (error) {
    if (refused(error, "not_found_or_expired")) await forget();
    throw error;
  }
  await forget();
}
