/** The draft of an open handoff: edit it, review it and commit it. */

import "./loaded.ts";
import { useMemo, useState } from "preact/hooks";
import { ORDER } from "spec/constants/page.ts";
import type { Draft } from "../client/draft.ts";
import type { Workspace } from "../client/workspace.ts";
import { arrive } from "../agent/writing.ts";
import { changesBetween } from "../core/diff.ts";
import { placeOf } from "../core/operations.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { excerpt, type Json, unique } from "../core/text.ts";
import { sectionNamed } from "../core/unknown.ts";
import { Changes } from "./changes.tsx";
import { Button, Confirm, Notice, tell } from "./controls.tsx";
import { Editor } from "./editor.tsx";
import { faultsOf, forPerson, SHORT_TEXT, tooLong } from "./faults.ts";
import { Lazy, loadConflict } from "./features.tsx";
import { show } from "./opening.ts";
import { TextBox } from "./text-box.tsx";
import { counted } from "./time.ts";

/** The constraints that the draft changes or removes, each of which needs a reason. */
function loosened(draft: Draft) {
  return draft.changes.value
    .filter(({ section, id, before }) => section === "constraints" && id !== ORDER && before)
    .map(({ section, id, change, before }) => ({
      place: placeOf(section, id),
      label: `Why is “${excerpt((before as Json).text)}” ${change}?`,
    }));
}

// How often a commit that others overtook, without overlapping it, is tried again.
const MAX_TRIES = 5;

/** Why the draft cannot be committed as it is, if it cannot. */
function obstacle(draft: Draft): string | undefined {
  const { note = "", reasons = {} } = draft.record.value ?? {};
  const { objective = "", markdown = "" } = draft.state.value;
  const marked = [...faultsOf(draft).keys()].map((place) =>
    sectionNamed(place.split("/")[0]).title
  );
  if (draft.blocked.value) return "Nothing was written. First choose what to keep, at the top.";
  if (marked.length) {
    return `Nothing was written. Correct what is marked in: ${unique(marked).join(", ")}.`;
  }
  if (!(objective + markdown).trim()) {
    return "A handoff needs an objective or a Markdown document. Write one of them.";
  }
  if (loosened(draft).some(({ place }) => !reasons[place]?.trim())) {
    return "A constraint changes or leaves only with a reason. Give one above the Commit button.";
  }
  if ([note, ...Object.values(reasons)].some((text) => tooLong(text, SHORT_TEXT))) {
    return "Nothing was written. Shorten what is marked above the Commit button.";
  }
}

/** Commits a draft, and goes to its handoff. */
export async function commit(draft: Draft): Promise<void> {
  const why = obstacle(draft);
  if (why) {
    const marked = document.querySelector<HTMLElement>("[aria-invalid=true]");
    marked?.closest("details")?.setAttribute("open", "");
    marked?.focus();
    throw new Refusal("invalid_input", why);
  }
  const { id, awaited } = await draft.commit().catch((error) => {
    throw forPerson(error, "Commit a part of the changes first.");
  });
  await (awaited?.id ? arrive(awaited) : show(id));
}

/** Commits past other people's versions, as far as they leave nothing to ask. */
async function commitOnLatest(workspace: Workspace): Promise<void> {
  const { draft } = workspace;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const pressed = draft.state.value;
    try {
      await workspace.guarded(() => commit(draft));
      return tell("Committed");
    } catch (error) {
      if (!refused(error, "stale_base")) throw error;
    }
    // What was typed or merged in since the press has not been looked over.
    const changedSince = draft.state.value !== pressed;
    await workspace.refresh();
    if (!draft.changes.value.length) return tell("The latest version has these changes");
    if (draft.blocked.value) return scrollTo(0, 0);
    if (changedSince) break;
  }
  throw new Refusal(
    "busy",
    "Someone else committed first. Your draft now has their changes too: press Commit again.",
  );
}

/** The questions that stand between a draft and its commit. `author` wrote the latest version. */
export function Questions({ draft, author = "" }: { draft: Draft; author?: string }) {
  if (!draft.blocked.value) return null;
  return (
    <Lazy load={loadConflict}>{({ Conflict }) => <Conflict draft={draft} author={author} />}</Lazy>
  );
}

function TakenIn({ draft }: { draft: Draft }) {
  const [from, to] = [draft.formerBase.value, draft.record.value?.base];
  const changes = useMemo(() => from && to && changesBetween(from.state, to.state), [from, to]);
  if (!changes || draft.blocked.value) return null;
  return (
    <Notice title={`Your draft now builds on version ${to!.version}, which came meanwhile`}>
      <details>
        <summary>What they changed</summary>
        <Changes changes={changes} />
      </details>
    </Notice>
  );
}

export function DraftPanel({ workspace, onDone }: { workspace: Workspace; onDone(): void }) {
  const { draft } = workspace;
  const [reviewing, setReviewing] = useState(false);
  const record = draft.record.value;
  const changes = draft.changes.value;
  const commitHere = async () => {
    // The fields are marked in the form.
    if (faultsOf(draft).size) await setReviewing(false);
    await commitOnLatest(workspace);
    await workspace.catchUp();
    if (!draft.record.value) onDone();
  };
  return (
    <div class="stack">
      <Questions draft={draft} author={workspace.latest.value.entry.head.author} />
      <TakenIn draft={draft} />
      <div class="row spread">
        <p class="muted">The draft stays in this browser until it is committed.</p>
        <button type="button" aria-pressed={reviewing} onClick={() => setReviewing(!reviewing)}>
          Review {counted(changes.length, "change")}
        </button>
      </div>
      {reviewing
        ? <Changes changes={changes} byAgent={record?.edited.agent} />
        : <Editor draft={draft} />}
      {record && (
        <div class="commit stack tight">
          {draft.blocked.value && <small>To commit, first choose what to keep, at the top.</small>}
          <AgentActivity draft={draft} />
          {loosened(draft).map(({ place, label }) => (
            <label key={place}>
              <small>{label}</small>
              <TextBox
                value={record.reasons[place] ?? ""}
                fault={tooLong(record.reasons[place], SHORT_TEXT)}
                onEdit={(why) => draft.explain({ reasons: { ...record.reasons, [place]: why } })}
              />
            </label>
          ))}
          <div class="row end">
            <TextBox
              class="grow"
              aria-label="Note for the history"
              placeholder="What changed? A note for the history"
              value={record.note}
              fault={tooLong(record.note, SHORT_TEXT)}
              onEdit={(note) => draft.explain({ note })}
            />
            <Discard draft={draft} />
            <Button
              class="primary"
              action={commitHere}
              disabled={draft.blocked.value || !changes.length}
            >
              Commit
            </Button>
          </div>
        </div>
      )}
    </div>
  );
}

/** Stays in view, since the field that the agent edited may not be. */
export function AgentActivity({ draft }: { draft: Draft }) {
  const { receiptId, edited } = draft.record.value ?? {};
  const titles = unique(
    edited?.agent.map((place) => sectionNamed(place.split("/")[0]).title) ?? [],
  );
  if (!receiptId && !titles.length) return null;
  return (
    <p class="row" role="status">
      {titles.length > 0 && <span class="tag agent">The agent edited: {titles.join(", ")}</span>}
      {receiptId && <strong>The agent has staged this draft, and waits for you.</strong>}
    </p>
  );
}

export function Discard({ draft }: { draft: Draft }) {
  return (
    <Confirm
      question="Discard the draft?"
      consequence="Its edits, yours and the agent's, are erased from this browser."
      verb="Discard the draft"
      action={() => draft.discard()}
    >
      Discard
    </Confirm>
  );
}
