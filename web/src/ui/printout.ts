/** A version as Markdown. Loaded on demand. */

import "./loaded.ts";

export { renderPrintout } from "../core/render.ts";
