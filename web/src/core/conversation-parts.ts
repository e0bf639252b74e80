/** Which attachments hold the conversation. Apart from conversation.ts, which loads on demand. */

import { CONVERSATION_TYPE } from "spec/constants/page.ts";
import type { Json } from "./text.ts";

/** Which part of the conversation a listed attachment is, or 0 if it is something else. */
export function partNumber({ name, mediaType }: Json): number {
  const match = /^conversation-([1-9]\d{0,8})\.jsonl$/.exec(name);
  return match && mediaType === CONVERSATION_TYPE ? Number(match[1]) : 0;
}

/** The attachments that hold the conversation, in order. */
export const conversationOf = ({ attachments = [] }: Json): Json[] =>
  attachments.filter(partNumber).sort((a: Json, b: Json) => partNumber(a) - partNumber(b));

export const withoutConversation = (state: Json): Json => ({
  ...state,
  attachments: state.attachments?.filter((item: Json) => !partNumber(item)) ?? [],
});
