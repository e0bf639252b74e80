/** A handoff's words in any script, for finding it among others. */

import { ACCENTS } from "spec/constants/page.ts";

/** Without case, accents or width. Upper case first, which spells out letters such as ß. */
export const folded = (text: string) =>
  text.normalize("NFKD").toUpperCase().toLowerCase().replaceAll("ς", "σ").replace(ACCENTS, "")
    .normalize("NFC");
