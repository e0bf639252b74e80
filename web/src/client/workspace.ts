/** The handoff that is open: its latest version, kept up to date, and its draft. */

import { batch, computed, type Signal, signal } from "@preact/signals";
import { MAX_WAIT } from "spec/constants/page.ts";
import { checkParent, type Entry } from "../core/entry.ts";
import type { Keys } from "../core/keys.ts";
import { asRefusal, type Refusal, refused } from "../core/refusal.ts";
import { Draft } from "./draft.ts";
import { Reader, type Snapshot } from "./handoffs.ts";
import { isOwned, keyring } from "./keyring.ts";
import type { LogInfo } from "./relay.ts";
import { pauseAfter, whileShown } from "./waiting.ts";
import { findWritten } from "./writes.ts";

export class Workspace {
  readonly latest: Signal<Snapshot>;
  readonly info: Signal<LogInfo>;
  /** Every version's head, once the whole chain has been checked. */
  readonly history = signal<Entry[] | null>(null);
  /** Set once any check has failed, and never cleared. */
  readonly broken = signal<Refusal | null>(null);
  /** Why the page cannot follow the handoff just now. */
  readonly trouble = signal<Refusal | null>(null);
  readonly draft: Draft;
  readonly #closed = new AbortController();

  private constructor(readonly reader: Reader, first: Snapshot, readonly owned: boolean) {
    this.latest = signal(first);
    this.info = signal(reader.log.info);
    const base = computed(() => {
      const { entry, state } = this.latest.value;
      return { version: entry.seq, state };
    });
    this.draft = new Draft(reader.keys.id, base);
  }

  static async open(keys: Keys): Promise<Workspace> {
    const reader = new Reader(keys);
    const first = await reader.snapshot();
    const owned = keys.allows("edit") && isOwned(await keyring.get(keys.id));
    const workspace = new Workspace(reader, first, owned);
    await workspace.draft.loaded;
    await workspace.#recognise(first);
    await workspace.draft.catchUp();
    return workspace;
  }

  get keys(): Keys {
    return this.reader.keys;
  }

  close(): void {
    this.#closed.abort();
    this.draft.close();
  }

  /** Runs a read or a write. Whoever meets a broken seal, the person sees it. */
  async guarded<T>(action: (reader: Reader) => Promise<T>): Promise<T> {
    try {
      return await action(this.reader);
    } catch (error) {
      if (refused(error, "tampered")) this.broken.value ??= error;
      if (refused(error, "gone")) this.trouble.value = error;
      throw error;
    }
  }

  async refresh(): Promise<Snapshot> {
    const snapshot = await this.guarded((reader) => reader.snapshot());
    if (snapshot.entry.seq > this.latest.value.entry.seq) await this.#recognise(snapshot);
    batch(() => {
      if (snapshot.entry.seq > this.latest.value.entry.seq) this.latest.value = snapshot;
      this.info.value = this.reader.log.info;
      this.trouble.value = null;
    });
    await this.draft.catchUp();
    return snapshot;
  }

  #recognise({ entry }: Snapshot): Promise<void> {
    return this.guarded((reader) =>
      this.draft.recognise((requestId, after) => findWritten(reader, requestId, after + 1, entry))
    );
  }

  /** After a write that went through. If this fails, `follow` tries again and says why. */
  async catchUp(): Promise<void> {
    await this.refresh().catch(() => {});
  }

  /** Checks the chain, then waits on the relay for each new version until the page moves on. */
  async follow(): Promise<void> {
    const closed = this.#closed.signal;
    for (let failures = 0; !closed.aborted && !this.broken.value;) {
      try {
        if (this.trouble.value) await this.refresh();
        await this.guarded(() => this.#extendHistory());
        await this.guarded(() => whileShown(closed, (stop) => this.#awaitNews(stop)));
        failures = 0;
      } catch (error) {
        if (closed.aborted || this.broken.value) return;
        this.trouble.value = asRefusal(error);
        if (refused(error, "gone", "newer_format")) return;
        await pauseAfter(this.trouble.value, failures++, closed);
      }
    }
  }

  async #extendHistory(): Promise<void> {
    const known = this.history.value ?? [];
    const { seq } = this.latest.value.entry;
    if (known.length >= seq) return;
    const more = await this.reader.entries(known.length + 1, seq);
    if (more.length) checkParent(more[0], known.at(-1)?.hash ?? null);
    this.history.value = [...known, ...more];
  }

  async #awaitNews(stop: AbortSignal): Promise<void> {
    const first = this.history.value!.length + 1;
    const walk = this.reader.log.walk({ first, last: first, wait: MAX_WAIT }, stop);
    const news = await walk.next().catch(async (error) => {
      throw await this.reader.explained(error);
    });
    if (news.done && news.value.length === first - 1) this.info.value = news.value;
    else await this.refresh();
  }
}
