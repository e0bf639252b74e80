/** What a version's attachments hold: its conversation, and the texts that a search reads. */

import { SEARCHED_BYTES } from "spec/constants/reading.ts";
import type { Bytes } from "../core/bytes.ts";
import { decodeConversation, type Said } from "../core/conversation.ts";
import { conversationOf, withoutConversation } from "../core/conversation-parts.ts";
import type { Entry } from "../core/entry.ts";
import { indexOf, type Passage, search } from "../core/search.ts";
import type { Json } from "../core/text.ts";
import type { Snapshot } from "./handoffs.ts";
import { signedByMine } from "./mine.ts";
import type { Workspace } from "./workspace.ts";

// The parts of the conversation that was read last, so that a new version fetches only its own.
const partsRead = new WeakMap<Workspace, Map<string, Bytes>>();

/** A failure is not kept, so the next call tries again. */
function once<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () =>
    loading ??= load().catch((error) => {
      loading = undefined;
      throw error;
    });
}

export class Contents {
  readonly version: number;
  readonly state: Json;

  constructor(readonly workspace: Workspace, readonly snapshot: Snapshot) {
    this.version = snapshot.entry.seq;
    this.state = snapshot.state;
  }

  /** Every version up to this one. */
  readonly history = once(async (): Promise<Entry[]> => {
    const known = this.workspace.history.peek() ?? [];
    if (known[this.version - 1]?.hash === this.snapshot.entry.hash) {
      return known.slice(0, this.version);
    }
    return await this.workspace.guarded((reader) => reader.entries(1, this.version));
  });

  async bytes({ sha256 }: Json): Promise<Bytes> {
    const entries = await this.history();
    return this.workspace.guarded((reader) => reader.attachment(String(sha256), entries));
  }

  readonly conversation = once(async (): Promise<Said[]> => {
    const [items, known] = [conversationOf(this.state), partsRead.get(this.workspace)];
    const parts = await Promise.all(
      items.map((item) => known?.get(item.sha256) ?? this.bytes(item)),
    );
    partsRead.set(this.workspace, new Map(items.map((item, at) => [item.sha256, parts[at]])));
    return decodeConversation(parts);
  });

  readonly #searchable = once(async () => {
    const [texts, skipped] = [new Map<string, string>(), [] as string[]];
    let room = SEARCHED_BYTES;
    for (const item of withoutConversation(this.state).attachments) {
      const data = room > 0 ? await this.bytes(item) : null;
      room -= data?.length ?? 0;
      if (!data || data.includes(0)) skipped.push(item.name);
      else texts.set(item.name, new TextDecoder().decode(data));
    }
    return { index: indexOf(this.state, await this.conversation(), texts), skipped };
  });

  /** `skipped` names the attachments that were too large to search, or are no text. */
  async find(query: string): Promise<{ found: Passage[]; skipped: string[] }> {
    const { index, skipped } = await this.#searchable();
    return { found: search(index, query), skipped };
  }
}

/** For an agent: whether one of its user's own devices signed the last of some versions. */
export async function signed(entries: Entry[]): Promise<string> {
  const own = await signedByMine(entries);
  if (!own.at(-1)) return "This version was not signed by your user's own device.";
  const others = own.filter((each) => !each).length;
  const but = others ? `, but not ${others} of the earlier ones` : "";
  return `Your user's own device signed this version${but}.`;
}
