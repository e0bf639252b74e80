/** Reading a note or an export. Loaded on demand. */

import "./loaded.ts";

export { readDocument } from "../core/documents.ts";
