/** Telling the devices' secrets from a note, so that none of them ends up in a draft. */

import { unmangled } from "../core/links.ts";

const WORD = "[bdfghj-nprstvz][aiou][bdfghj-nprstvz][aiou][bdfghj-nprstvz][^a-z]{0,8}";
const SHORT_CHARS = 1_000;
const FILE_BYTES = 16 * 1024;

export const hasInvitation = (text: string) => /onward_dev_[a-z2-7]{8}/i.test(unmangled(text));

/** With one word of nine misspelt, four in a row are still right. */
export const hasPhrase = (text: string) =>
  new RegExp(`(?:${WORD}){${text.length <= SHORT_CHARS ? 4 : 9}}`, "i").test(text);

/** These secrets are ASCII, so without its zeros a file in UTF-16 gives them too. */
export const startOf = async (file: Blob) =>
  (await file.slice(0, FILE_BYTES).text()).replaceAll("\0", "");
