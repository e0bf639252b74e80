/** The working draft, which the person and their agent share. It never reaches the relay. */

import { computed, type ReadonlySignal, signal } from "@preact/signals";
import { TAGS } from "spec/constants/page.ts";
import { type Bytes, random } from "../core/bytes.ts";
import { changesBetween, revision } from "../core/diff.ts";
import { layer } from "../core/merge.ts";
import { placeOf, tidyItem } from "../core/operations.ts";
import { OPERATIONS, SECTIONS } from "../core/spec.ts";
import { withSection } from "../core/state.ts";
import { type Json, only, same, unique } from "../core/text.ts";
import { type Author, readSettings } from "./device.ts";
import { perform, type Receipt, receipts, REJECTED, settle, type Write } from "./gate.ts";
import { NAME, Shelf } from "./storage.ts";

/** The id of the draft that is not yet a handoff. */
export const NEW = "new";

export interface Base {
  version: number;
  state: Json;
}

export interface DraftRecord {
  base: Base;
  state: Json;
  note: string;
  /** The places that each has edited. */
  edited: Record<Author, string[]>;
  /** Why a place changed. A constraint that changes or leaves needs one. */
  reasons: Record<string, string>;
  attachments: Bytes[];
  /** Set while an agent waits to hear what becomes of the draft. */
  receiptId?: string;
  /** The state that it staged. */
  staged?: Json;
  /** New with each change, so that a tab can tell whether another has written. */
  stamp?: number;
}

const WITHDRAWN = {
  status: "none",
  message: "The draft was staged again or undone, which withdrew this write. Nothing was saved.",
};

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

/** Without the rows that someone added and left empty. */
export function tidied(state: Json): Json {
  for (const section of Object.values(SECTIONS)) {
    if (section.shape !== "list" || !state[section.name]) continue;
    const filled = state[section.name]
      .map((item: Json) => tidyItem(section, item))
      .filter((item: Json) =>
        Object.keys(item).some((key) => key !== "id" && !TAGS.includes(key) && key !== "basis")
      )
      .map((item: Json) => ({ ...item, [section.primary]: item[section.primary] ?? "" }));
    state = withSection(state, section.name, filled);
  }
  return state;
}

/** What two tabs made of `common` at the same moment. In one line of one field, `first` stands. */
function combined(common: DraftRecord | null, first: DraftRecord, second: DraftRecord) {
  if (first.base.version !== second.base.version) return first;
  const longer = first.attachments.length > second.attachments.length ? first : second;
  const both = (who: Author) => unique([...first.edited[who], ...second.edited[who]]);
  return {
    ...first.receiptId === common?.receiptId ? second : first,
    note: first.note === (common?.note ?? "") ? second.note : first.note,
    attachments: longer.attachments,
    state: layer((common ?? first.base).state, first.state, second.state, true).state,
    edited: { person: both("person"), agent: both("agent") },
    reasons: { ...second.reasons, ...first.reasons },
  };
}

export class Draft {
  /** Null while nothing differs from the latest version. */
  readonly record = signal<DraftRecord | null>(null);
  readonly loaded: Promise<void>;
  readonly close: () => void;
  // The record as storage last had it, and the write that will take what has changed since.
  #stored: DraftRecord | null = null;
  #writing?: Promise<unknown>;
  #editor: Author = "person";
  // The same for each try at one creation, so that a lost reply makes no second handoff.
  #attempt?: { write: Write; nonce: Bytes };

  readonly state = computed(() => this.record.value?.state ?? this.latest.value.state);

  readonly changes = computed(() => {
    const record = this.record.value;
    return record ? changesBetween(record.base.state, tidied(record.state)) : [];
  });

  /** Whether someone else has committed since the draft began. */
  readonly behind = computed(() =>
    (this.record.value?.base.version ?? Infinity) < this.latest.value.version
  );

  constructor(readonly id: string, readonly latest: ReadonlySignal<Base>) {
    this.loaded = this.load().then(() => this.#followReceipt());
    const closed = new AbortController();
    const flush = () => this.#writing && leave(id, this.record.value);
    addEventListener("pagehide", flush, closed);
    const stops = [
      drafts.watch((changed, elsewhere) => changed === id && elsewhere && this.load()),
      receipts.watch(() => this.#followReceipt()),
      () => closed.abort(),
    ];
    this.close = () => stops.forEach((stop) => stop());
  }

  /** Takes in what other tabs have stored. */
  async load(): Promise<void> {
    await (this.#writing ?? drafts.get(this.id).then((stored) => this.#absorb(stored)));
  }

  edit(author: Author, state: Json, more: Partial<DraftRecord> = {}): Promise<void> {
    const base = this.latest.value;
    const old: DraftRecord = this.record.value ??
      {
        base,
        state: base.state,
        note: "",
        edited: { person: [], agent: [] },
        reasons: {},
        attachments: [],
      };
    if (same(state, old.base.state)) return this.discard(author === "agent" ? WITHDRAWN : REJECTED);
    this.#editor = author;
    const places = changesBetween(old.state, state).map((each) => placeOf(each.section, each.id));
    const edited = { ...old.edited, [author]: unique([...old.edited[author], ...places]) };
    return this.#store({ ...old, state, edited, ...more });
  }

  /** Changes what is said about the draft, not what is in it. */
  async annotate(more: Partial<DraftRecord>): Promise<void> {
    if (this.record.value) await this.#store({ ...this.record.value, ...more });
  }

  /** The note and the reasons that the person types are their own edits too. */
  explain(more: Pick<Partial<DraftRecord>, "note" | "reasons">): Promise<void> {
    const { agent, person } = this.record.value!.edited;
    this.#editor = "person";
    return this.annotate({ ...more, edited: { agent, person: unique([...person, "note"]) } });
  }

  /** Moves the draft onto the latest version, with `state` as its content there. */
  rebase(state: Json): Promise<void> {
    const base = this.latest.value;
    return same(state, base.state) ? this.discard() : this.annotate({ base, state });
  }

  /** The write that would commit the draft as it is now. */
  async asWrite(note: string): Promise<Write> {
    const { base, state, reasons, attachments } = this.record.value ??
      { base: this.latest.value, state: this.state.value, reasons: {} as Json, attachments: [] };
    if (this.id === NEW) {
      const { retentionDays } = await readSettings();
      // The form has only known fields, so any others came with an import.
      return {
        kind: "create",
        state: tidied(state),
        carried: true,
        retentionDays,
        note,
        attachments,
      };
    }
    const revised = revision(base.state, tidied(state));
    const operations = revised.operations.map((operation) => {
      const { verb, section } = OPERATIONS[operation.op];
      const id = SECTIONS[section].shape === "text"
        ? ""
        : operation[verb === "add" ? "id" : "value"];
      const why = reasons[placeOf(section, id)]?.trim();
      // An option that is ruled out has a `reason` of its own.
      return why
        ? { ...operation, [section === "ruledOut" ? "rationale" : "reason"]: why }
        : operation;
    });
    return {
      kind: "contribute",
      id: this.id,
      baseVersion: base.version,
      note,
      ...revised,
      operations,
      attachments,
    };
  }

  /** The person's Commit, which also answers an agent that asked for it. */
  async commit(): Promise<{ id: string; awaited?: Receipt }> {
    const { note = "", receiptId } = this.record.value ?? {};
    const state = this.state.value;
    const write = await this.asWrite(note);
    if (!same(write, this.#attempt?.write)) this.#attempt = { write, nonce: random(32) };
    const { id, result } = await perform(write, "person", this.#attempt!.nonce);
    this.#attempt = undefined;
    await this.committed(state, result.version);
    return { id, awaited: receiptId ? await settle(receiptId, result, id) : undefined };
  }

  /** Erases the draft now that `state` is a version. What was typed meanwhile stays a draft. */
  committed(state: Json, version: number): Promise<void> {
    const record = this.record.value;
    if (!record || same(record.state, state)) return this.#store(null);
    const base = this.id === NEW ? record.base : { version, state: tidied(state) };
    const rest = only(record, (key) => key !== "receiptId" && key !== "staged") as DraftRecord;
    return this.#store({ ...rest, base, note: "" });
  }

  /** An agent has staged `state`. The draft then follows what becomes of that receipt. */
  async staged({ receiptId, result }: Receipt, state: Json, note: string): Promise<void> {
    const { receiptId: earlier, note: typed, edited } = this.record.value ?? {};
    if (result.seal) await this.committed(state, result.version);
    else {
      note = edited?.person.length && typed || note;
      await this.annotate({ receiptId, staged: state, note });
    }
    if (earlier && earlier !== receiptId) await settle(earlier, WITHDRAWN);
  }

  async discard(outcome = REJECTED): Promise<void> {
    const { receiptId } = this.record.value ?? {};
    await this.#store(null);
    if (receiptId) await settle(receiptId, outcome);
  }

  /** A staged draft may be approved or rejected at any time, in any tab. */
  async #followReceipt(): Promise<void> {
    const { receiptId, staged } = this.record.value ?? {};
    const result = receiptId && (await receipts.get(receiptId))?.result;
    if (!result || result.status === "pending" || this.record.value?.receiptId !== receiptId) {
      return;
    }
    if (result.seal) await this.committed(staged!, result.version);
    else await this.annotate({ receiptId: undefined, staged: undefined });
  }

  async #store(record: DraftRecord | null): Promise<void> {
    this.record.value = record && { ...record, stamp: Math.random() };
    await (this.#writing ??= drafts.update(this.id, (stored) => {
      this.#writing = undefined;
      this.#absorb(stored);
      return (this.#stored = this.record.value) ?? undefined;
    }));
  }

  #absorb(theirs: DraftRecord | null = null): void {
    const [common, mine] = [this.#stored, this.record.value];
    if (theirs?.stamp === common?.stamp) return;
    this.#stored = theirs;
    if (mine === common) this.record.value = theirs;
    else if (mine && theirs) {
      const [first, second] = this.#editor === "person" ? [mine, theirs] : [theirs, mine];
      this.record.value = { ...combined(common, first, second), stamp: Math.random() };
    }
  }
}

/** For a draft that was approved while its handoff was not open: erases the stored copy. */
export async function followReceiptOf(id: string): Promise<void> {
  const draft = new Draft(id, signal({ version: 0, state: {} }));
  await draft.loaded;
  draft.close();
}

/** The form on the home screen. */
export const newDraft = new Draft(NEW, signal({ version: 0, state: {} }));
