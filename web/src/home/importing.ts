/** Reading a note or an export. Loaded on demand. */

import "../ui/loaded.ts";

export { readDocument } from "../core/documents.ts";
