/** Where drafts are kept, down to the last keystroke before a reload. */

import { signal } from "@preact/signals";
import { type DraftRecord, reconciled } from "../core/drafts.ts";
import { NAME, Shelf } from "./storage.ts";

export const drafts = new Shelf<DraftRecord>("draft");

const LEFT = `${NAME} last keystrokes`;

/**
 * A page that is leaving has no time to read before it writes, and without reading it would write
 * over another tab's edit. So it leaves its own where writing is immediate, for any tab to merge.
 */
function leave(id: string, common: DraftRecord | null, record: DraftRecord | null): void {
  const key = `${LEFT} ${Math.random()}`;
  const light = [common, record].map((each) => each && { ...each, attachments: [] });
  let isLeft = false;
  try {
    localStorage.setItem(key, JSON.stringify([id, ...light]));
    addEventListener("pageshow", () => localStorage.removeItem(key), { once: true });
    isLeft = true;
  } catch { /* Storage is blocked, or the draft too large for it. */ }
  const hasNewFiles = (record?.attachments.length ?? 0) > (common?.attachments.length ?? 0);
  if (!isLeft || hasNewFiles) drafts.put(id, record ?? undefined);
}

/** Merges what tabs have left into the stored drafts. */
export async function takeInLeftEdits(): Promise<void> {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(LEFT));
    await Promise.all(keys.map(takeIn));
  } catch { /* Storage is blocked, and the page has said so. */ }
}

async function takeIn(key: string): Promise<void> {
  const [id, common, record] = JSON.parse(localStorage.getItem(key)!);
  await drafts.update(id, (stored) => {
    // Another tab was first.
    if (!localStorage.getItem(key)) return stored;
    localStorage.removeItem(key);
    const merged = reconciled(common, record, stored ?? null);
    return merged ? { ...merged, attachments: stored?.attachments ?? [] } : undefined;
  });
}

// Storage takes requests in order, so no draft is read before this is done.
takeInLeftEdits();

/** One draft, kept in step with storage and so with other tabs. */
export class StoredDraft {
  /** Null while nothing differs from the latest version. */
  readonly record = signal<DraftRecord | null>(null);
  // The record as storage last had it, and the write that will take what has changed since.
  #stored: DraftRecord | null = null;
  #writing?: Promise<unknown>;

  constructor(readonly id: string) {}

  /** Takes in what other tabs have stored. */
  async load(): Promise<void> {
    await (this.#writing ?? drafts.get(this.id).then((stored) => this.#absorb(stored)));
  }

  protected async store(record: DraftRecord | null): Promise<void> {
    this.record.value = record && { ...record, stamp: Math.random() };
    await (this.#writing ??= drafts.update(this.id, (stored) => {
      this.#writing = undefined;
      this.#absorb(stored);
      return (this.#stored = this.record.value) ?? undefined;
    }));
  }

  /** For when the page is leaving. */
  protected flush(): void {
    if (this.#writing) leave(this.id, this.#stored, this.record.value);
  }

  #absorb(theirs: DraftRecord | null = null): void {
    this.record.value = reconciled(this.#stored, this.record.value, theirs);
    this.#stored = theirs;
  }
}
