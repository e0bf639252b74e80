/** One channel's messages on their way out: in order, each once, and kept until the relay has it. */

import { type Signal, signal } from "@preact/signals";
import { keptInTab } from "../client/tab-storage.ts";
import { warnOf } from "../client/warnings.ts";
import { random, toHex } from "../core/bytes.ts";
import { asRefusal, type Refusal } from "../core/refusal.ts";
import type { Conversation } from "./conversation.ts";
import { encodeText } from "./messages.ts";

/** With the same `id`, a message that is sent again arrives once. */
export interface Outgoing {
  id: string;
  text: string;
}

const outboxes = new Map<string, Outbox>();

addEventListener("beforeunload", (event) => {
  if ([...outboxes.values()].some(({ waiting }) => waiting.value.length)) event.preventDefault();
});

export class Outbox {
  /** What is in the box, and not yet given to send. */
  readonly typed: Signal<string>;
  readonly waiting: Signal<Outgoing[]>;
  /** Why the first that waits has not gone. */
  readonly refusal = signal<Refusal | null>(null);
  #sending = false;

  private constructor(id: string) {
    this.typed = keptInTab(`typed in ${id}`, "");
    this.waiting = keptInTab<Outgoing[]>(`outbox of ${id}`, []);
  }

  static of(id: string): Outbox {
    if (!outboxes.has(id)) outboxes.set(id, new Outbox(id));
    return outboxes.get(id)!;
  }

  /** Empties the box at once, so that the next key starts the next message. */
  add(): void {
    const text = this.typed.value;
    // A text that can never be sent stays in the box, to be mended.
    encodeText(text);
    const isRetry = this.refusal.value && this.waiting.value.at(-1)?.text === text;
    if (!isRetry) this.waiting.value = [...this.waiting.value, { id: toHex(random(16)), text }];
    this.typed.value = "";
  }

  async flush(conversation: Conversation): Promise<void> {
    if (this.#sending) return;
    this.#sending = true;
    this.refusal.value = null;
    try {
      while (this.waiting.value.length) {
        const [{ id, text }] = this.waiting.value;
        await conversation.send(text, id);
        this.waiting.value = this.waiting.value.filter((each) => each.id !== id);
        await warnOf({ "the message": text });
      }
    } catch (error) {
      this.refusal.value = asRefusal(error);
    } finally {
      this.#sending = false;
    }
  }

  /** Gives up sending, and puts what waits back in the box. */
  takeBack(): void {
    this.typed.value = this.unsent;
    this.waiting.value = [];
    this.refusal.value = null;
  }

  get unsent(): string {
    const texts = [...this.waiting.value.map(({ text }) => text), this.typed.value];
    return texts.filter(Boolean).join("\n");
  }

  clear(): void {
    this.waiting.value = [];
    this.typed.value = "";
  }
}
