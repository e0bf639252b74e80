/** The codes that this browser made, kept with their revoke keys until they expire. */

import { Shelf } from "../client/storage.ts";

export interface MadeCode {
  code: string;
  url: string;
  revokeKey: string;
  label: string;
  once: boolean;
  expiresAt: number;
}

export const madeCodes = new Shelf<MadeCode>("code");

export async function forgetCodes(isOver: (made: MadeCode) => boolean): Promise<void> {
  const over = (await madeCodes.all()).filter(isOver);
  await Promise.all(over.map(({ code }) => madeCodes.put(code, undefined)));
}
