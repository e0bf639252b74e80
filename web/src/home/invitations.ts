/** Reading an invitation to a space. Loaded on demand. */

import "../ui/loaded.ts";

export { invitationUrl, parseInvitation } from "../spaces/core/keys.ts";
