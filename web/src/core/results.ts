/** What reading and writing a handoff give back, in the shapes that Python gives. */

import { HOSTED_CAVEAT } from "spec/constants/page.ts";
import { type Entry, fingerprint } from "./entry.ts";
import { isEmpty, isoTime, type Json, only } from "./text.ts";

export const expiry = (time: number | null) => time === null ? "never" : isoTime(time);

export const withoutEmpty = (fields: Json) => only(fields, (_, value) => !isEmpty(value));

export async function versionOf({ seq, seal, time, head, authorKey }: Entry): Promise<Json> {
  const { author, origin, note, changed, reasons } = head;
  return {
    version: seq,
    seal,
    author,
    fingerprint: await fingerprint(authorKey),
    origin,
    time: isoTime(time),
    ...withoutEmpty({ note, changed, reasons, caveat: origin === "hosted" && HOSTED_CAVEAT }),
  };
}
