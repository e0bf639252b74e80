/** The working draft, which the person and their agent share. It never reaches the relay. */

import { batch, computed, type ReadonlySignal, signal } from "@preact/signals";
import { type Bytes, fromHex, random, toHex } from "../core/bytes.ts";
import { changesBetween } from "../core/diff.ts";
import * as records from "../core/drafts.ts";
import { type Base, type Clash, type DraftRecord, type Sent, tidied } from "../core/drafts.ts";
import { type Answers, answerTo, following, merge } from "../core/merge.ts";
import { refused } from "../core/refusal.ts";
import { type Json, same, unique, withoutSpaceKeys } from "../core/text.ts";
import { composed } from "./composing.ts";
import type { Author } from "./device.ts";
import { drafts, StoredDraft, takeInLeftEdits } from "./draft-storage.ts";
import { NEW, OVERTAKEN, told, WITHDRAWN, writeFor } from "./draft-writes.ts";
import {
  held,
  newReceiptId,
  perform,
  type Receipt,
  receipts,
  REJECTED,
  settle,
  submit,
  type Write,
} from "./gate.ts";
import { digestOf, identityOf, type Outcome } from "./writes.ts";

export { drafts, NEW, tidied };

const NOT_WRITTEN = ["stale_base", "invalid_operation", "invalid_input", "no_change", "too_large"];

export class Draft extends StoredDraft {
  readonly loaded: Promise<void>;
  readonly close: () => void;
  /** The version that the draft was on before it took in other people's. */
  readonly formerBase = signal<Base | null>(null);
  /** What an agent can have known of it before this tab opened: all but the person's edits. */
  atOpening: Json = {};
  // What this tab has written, which it knows before the relay's copy has come back.
  readonly #written = signal<Base | null>(null);
  // A commit that was found in the history, perhaps while its reply was still awaited.
  #found?: { requestId: string; outcome: Outcome };
  // Until its own commits have been looked for, a later version may be one of them.
  #following = false;

  readonly latest = computed(() => {
    const [read, written] = [this.read.value, this.#written.value];
    return written && written.version > read.version ? written : read;
  });

  readonly state = computed(() => this.record.value?.state ?? this.latest.value.state);

  readonly changes = computed(() => {
    const record = this.record.value;
    return record ? changesBetween(record.base.state, tidied(record.state)) : [];
  });

  /** Whether there is a later version that the draft has not taken in. */
  readonly behind = computed(() => {
    const [base, latest] = [this.record.value?.base, this.latest.value];
    return !!base && base.version <= latest.version && !same(base, latest);
  });

  /** Whether the person has to say what stands before it can be committed. */
  readonly blocked = computed(() => this.behind.value || !!this.record.value?.clashes?.length);

  /** `read` is the latest version that has come from the relay. */
  constructor(id: string, private read: ReadonlySignal<Base>) {
    super(id);
    this.loaded = this.load().then(() => this.#followReceipt()).then(() => {
      const record = this.record.value;
      this.atOpening = record ? records.proposalOf(record) : this.latest.value.state;
    });
    const closed = new AbortController();
    addEventListener("pagehide", () => this.flush(), closed);
    const reload = async () => {
      await this.load();
      if (this.#following) await this.catchUp();
    };
    addEventListener("storage", () => takeInLeftEdits().then(reload), closed);
    const stops = [
      drafts.watch((changed, elsewhere) => changed === id && elsewhere && reload()),
      receipts.watch(() => this.#followReceipt()),
      this.record.subscribe((record) => record || (this.formerBase.value = null)),
      () => closed.abort(),
    ];
    this.close = () => stops.forEach((stop) => stop());
  }

  async edit(author: Author, state: Json, more: Partial<DraftRecord> = {}): Promise<void> {
    const old = this.record.value ?? records.begun(this.latest.value);
    const record = records.withEdit({ ...old, ...more }, author, state);
    await this.#keep(record, author === "agent" ? WITHDRAWN : REJECTED);
    if (this.#following) await this.catchUp();
  }

  /** The note and the reasons that the person types are their own edits too. */
  explain(more: Pick<DraftRecord, "note"> | Pick<DraftRecord, "reasons">): Promise<void> {
    const { agent, person } = this.record.value!.edited;
    const edited = { agent, person: unique([...person, ...Object.keys(more)]) };
    return this.#annotate({ ...more, edited });
  }

  /** Takes in the latest version, unless that overlaps somewhere that has no answer. */
  async catchUp(answers: Answers = []): Promise<void> {
    this.#following = true;
    if (this.behind.value) await composed();
    if (!this.behind.value) return;
    const [record, latest] = [this.record.value!, this.latest.value];
    const { overlaps } = merge(record.base.state, record.state, latest.state);
    if (!overlaps.every((each) => answerTo(each, answers))) return;
    if (record.base.version < latest.version) this.formerBase.value ??= record.base;
    const moved = records.onto(record, latest, following(answers));
    await this.#keep(moved, overlaps.length ? REJECTED : OVERTAKEN);
  }

  resolve(clash: Clash, answers: Answers): Promise<void> {
    return this.#keep(records.withoutClash(this.record.value!, clash, following(answers)));
  }

  /** The person's Commit, which also answers an agent that asked for it. */
  async commit(): Promise<{ id: string; awaited?: Receipt }> {
    const record = this.record.value ?? records.begun(this.latest.value);
    const { write, sent } = await this.#sending(record, record.note);
    const nonce = write.kind === "create" ? await this.#nonceFor(write) : undefined;
    const { id, result } = await perform(write, records.authorOf(record), nonce)
      .catch((error) => this.#unanswered(sent, error));
    await this.#committed(sent, { id, result });
    const { receiptId } = record;
    return {
      id,
      awaited: receiptId ? await this.#answer(receiptId, sent, { id, result }) : undefined,
    };
  }

  /** The agent's commit of a draft that is all its own, which the gate may hold. */
  async submit(note: string): Promise<Receipt> {
    const record = this.record.value!;
    const { write, sent } = await this.#sending(record, note);
    const receipt = await submit(write).catch(async (error) => {
      const { id, result } = await this.#unanswered(sent, error);
      return settle(await newReceiptId(), result, id);
    });
    if (receipt.result.seal) await this.#committed(sent, receipt as Outcome);
    else await this.#unsent(sent);
    await this.staged(receipt, record, note);
    return receipt;
  }

  /** An agent has staged the draft as it was in `record`. It then follows that receipt. */
  async staged({ receiptId, result }: Receipt, record: DraftRecord, note: string): Promise<void> {
    const now = this.record.value;
    if (now && !result.seal) {
      if (records.hasOwnNote(now)) note = now.note;
      const staged = merge(record.base.state, record.state, now.base.state).state;
      await this.#annotate({ receiptId, staged, note });
    }
    if (record.receiptId && record.receiptId !== receiptId) {
      await settle(record.receiptId, WITHDRAWN);
    }
  }

  /**
   * Looks for the draft's own commit among the versions after its base, since one may arrive before
   * its reply or without any. Taken for someone else's, it would overlap with what was typed since.
   */
  async recognise(find: (requestId: string, after: number) => Promise<Outcome | undefined>) {
    await this.load();
    const waiting = await held.get(this.record.value?.receiptId ?? "");
    await this.#followReceipt();
    if (!this.record.value) return;
    const { base, sent = [], receiptId, staged, note } = this.record.value;
    for (const each of sent) {
      const outcome = await find(each.requestId, base.version);
      if (!outcome) continue;
      this.#found = { requestId: each.requestId, outcome };
      await this.#committed(each, outcome);
      if (receiptId) await this.#answer(receiptId, each, outcome);
    }
    if (waiting?.write.kind !== "contribute" || !staged) return;
    const approved = await find(await identityOf(waiting.write), base.version);
    if (approved) await this.#committed({ state: staged, note }, approved);
  }

  async discard(outcome = REJECTED): Promise<void> {
    const { receiptId } = this.record.value ?? {};
    await this.store(null);
    if (receiptId) await settle(receiptId, outcome);
  }

  #keep(record: DraftRecord, ifSpent = REJECTED): Promise<void> {
    return records.isSpent(record) ? this.discard(ifSpent) : this.store(record);
  }

  /** Changes what is said about the draft, not what is in it. */
  async #annotate(more: Partial<DraftRecord>): Promise<void> {
    if (this.record.value) await this.store({ ...this.record.value, ...more });
  }

  /** The write for `record`, noted in storage first, so that a reload still knows of it. */
  async #sending(record: DraftRecord, note: string) {
    const write = await writeFor(this.id, record, note);
    const requestId = write.kind === "create" ? "" : await identityOf(withoutSpaceKeys(write));
    const sent = {
      requestId,
      state: record.state,
      note: record.note,
      kept: records.keptOf(record),
    };
    const others = this.record.value?.sent?.filter((each) => each.requestId !== requestId) ?? [];
    if (requestId) await this.#annotate({ sent: [...others, sent] });
    return { write, sent };
  }

  /** The same for each try, also after a reload, so that a lost reply makes no second handoff. */
  async #nonceFor(write: Write): Promise<Bytes> {
    const digest = await digestOf({ ...write, attachments: undefined });
    const earlier = this.record.value?.creation;
    const creation = earlier?.digest === digest ? earlier : { digest, nonce: toHex(random(32)) };
    await this.#annotate({ creation });
    return fromHex(creation.nonce);
  }

  #unsent({ requestId }: Sent): Promise<void> {
    const sent = this.record.value?.sent?.filter((each) => each.requestId !== requestId);
    return this.#annotate({ sent });
  }

  async #unanswered(sent: Sent, error: unknown): Promise<Outcome> {
    if (this.#found?.requestId === sent.requestId) return this.#found.outcome;
    // Otherwise this try, or an earlier one at the same write, may have arrived.
    if (refused(error, ...NOT_WRITTEN)) await this.#unsent(sent);
    throw error;
  }

  #answer(receiptId: string, { kept }: Sent, { id, result }: Outcome): Promise<Receipt> {
    return settle(receiptId, told(result, kept), kept === "none" ? undefined : id);
  }

  /** Erases the draft now that `sent` is a version. What was typed meanwhile stays a draft. */
  async #committed(sent: Pick<Sent, "state" | "note">, { id, result }: Outcome): Promise<void> {
    const record = this.record.value;
    if (!record || result.version <= record.base.version) return;
    // Otherwise it was merged with versions in between, and `catchUp` takes in the outcome.
    const isNext = result.version === record.base.version + 1;
    const base = isNext ? { version: result.version, state: tidied(sent.state) } : record.base;
    const rest = same(record.state, sent.state) ? null : records.remainder(record, sent, base);
    if (id !== this.id) {
      await Promise.all([
        rest && drafts.update(id, (old) => old ?? { ...rest, stamp: Math.random() }),
        this.store(null),
      ]);
      return;
    }
    await batch(() => {
      if (isNext) this.#written.value = base;
      this.formerBase.value = null;
      return this.store(rest);
    });
  }

  /** A staged draft may be approved or rejected at any time, in any tab. */
  async #followReceipt(): Promise<void> {
    const { receiptId } = this.record.value ?? {};
    const receipt = receiptId && await receipts.get(receiptId);
    const record = this.record.value;
    if (!receipt || receipt.result.status === "pending" || record?.receiptId !== receiptId) return;
    if (receipt.result.seal) {
      await this.#committed({ ...record, state: record.staged! }, receipt as Outcome);
    } else if (receipt.result.status === "rejected") {
      const rest = records.withoutStaged(record);
      await this.store(records.isSpent(rest) ? null : rest);
    }
    if (this.record.value?.receiptId === receiptId) {
      await this.#annotate({ receiptId: undefined, staged: undefined });
    }
  }
}

/** For a staged draft that was decided on while its handoff was not open. */
export async function followReceiptOf(id: string): Promise<void> {
  const draft = new Draft(id, signal({ version: 0, state: {} }));
  await draft.loaded;
  draft.close();
}

/** The form on the home screen. */
export const newDraft = new Draft(NEW, signal({ version: 0, state: {} }));
