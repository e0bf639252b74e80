/** The draft of an open handoff: edit it, review it and commit it. */

import "./loaded.ts";
import { useState } from "preact/hooks";
import { ORDER } from "spec/constants/page.ts";
import type { Draft } from "../client/draft.ts";
import type { Workspace } from "../client/workspace.ts";
import { arrive } from "../agent/writing.ts";
import { placeOf } from "../core/operations.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { excerpt, type Json, unique } from "../core/text.ts";
import { sectionNamed } from "../core/unknown.ts";
import { Changes } from "./changes.tsx";
import { Button, Confirm, tell } from "./controls.tsx";
import { Editor } from "./editor.tsx";
import { Lazy } from "./features.tsx";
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

/** Commits a draft, and goes to its handoff. */
export async function commit(draft: Draft): Promise<void> {
  if (loosened(draft).some(({ place }) => !draft.record.value!.reasons[place]?.trim())) {
    throw new Refusal(
      "invalid_operation",
      "A constraint changes or leaves only with a reason. Give one above the Commit button.",
    );
  }
  const { id, awaited } = await draft.commit();
  await (awaited ? arrive(awaited) : show(id));
}

export function DraftPanel({ workspace, onDone }: { workspace: Workspace; onDone(): void }) {
  const { draft } = workspace;
  const [reviewing, setReviewing] = useState(false);
  const record = draft.record.value;
  const changes = draft.changes.value;
  const commitHere = async () => {
    try {
      await workspace.guarded(() => commit(draft));
      tell("Committed");
    } catch (error) {
      if (!refused(error, "stale_base")) throw error;
      scrollTo(0, 0);
    }
    await workspace.catchUp();
    if (!draft.record.value) onDone();
  };
  return (
    <div class="stack">
      {draft.behind.value && (
        <Lazy load={() => import("./conflict.tsx")}>
          {({ Conflict }) => <Conflict workspace={workspace} />}
        </Lazy>
      )}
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
          {draft.behind.value && <small>To commit, first resolve the conflict above.</small>}
          <AgentActivity draft={draft} />
          {loosened(draft).map(({ place, label }) => (
            <label key={place}>
              <small>{label}</small>
              <TextBox
                value={record.reasons[place] ?? ""}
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
              onEdit={(note) => draft.explain({ note })}
            />
            <Discard draft={draft} />
            <Button class="primary" action={commitHere} disabled={draft.behind.value}>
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
