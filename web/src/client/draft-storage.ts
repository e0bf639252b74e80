/** Where drafts are kept, down to the last keystroke before a reload. */

import { signal } from "@preact/signals";
import { combined, type DraftRecord } from "../core/drafts.ts";
import { NAME, Shelf } from "./storage.ts";

export const drafts = new Shelf<DraftRecord>("draft");

const LEFT = `${NAME} last keystrokes`;

/**
 * A page that is leaving has no time to read before it writes, and may have none to write. So for a
 * reload the draft also goes where writing is immediate, without its attachments.
 */
function leave(id: string, record: DraftRecord | null): void {
  drafts.put(id, record ?? undefined);
  try {
    sessionStorage.setItem(LEFT, JSON.stringify([id, record && { ...record, attachments: [] }]));
    addEventListener("pageshow", () => sessionStorage.removeItem(LEFT), { once: true });
  } catch { /* Storage is blocked or full, and the page has said so. */ }
}

try {
  const [id, record] = JSON.parse(sessionStorage.getItem(LEFT) ?? "[]");
  sessionStorage.removeItem(LEFT);
  const restored = (old?: DraftRecord) => ({ ...record, attachments: old?.attachments ?? [] });
  // Only on a reload: after any longer absence, another tab may have gone on with the draft.
  const [{ type }] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  if (id && type === "reload") drafts.update(id, (old) => record ? restored(old) : undefined);
} catch { /* The same. */ }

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
    if (this.#writing) leave(this.id, this.record.value);
  }

  #absorb(theirs: DraftRecord | null = null): void {
    const [common, mine] = [this.#stored, this.record.value];
    if (theirs?.stamp === common?.stamp) return;
    this.#stored = theirs;
    // An edit outweighs an erasure at the same moment.
    if (mine === common || !mine) this.record.value = theirs;
    else if (theirs) {
      this.record.value = { ...combined(common, mine, theirs), stamp: Math.random() };
    }
  }
}
