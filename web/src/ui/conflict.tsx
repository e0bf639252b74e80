/** The choices when someone else has committed first. Loaded on demand. */

import "./loaded.ts";
import { useMemo } from "preact/hooks";
import { tidied } from "../client/draft.ts";
import type { Workspace } from "../client/workspace.ts";
import { changesBetween } from "../core/diff.ts";
import { layer } from "../core/merge.ts";
import { type Json, unique } from "../core/text.ts";
import { sectionNamed } from "../core/unknown.ts";
import { Changes } from "./changes.tsx";
import { Button, Confirm, Notice } from "./controls.tsx";

export function Conflict({ workspace: { draft, latest } }: { workspace: Workspace }) {
  const { base, state } = draft.record.value!;
  const { entry, state: theirs } = latest.value;
  const { merged, onTop } = useMemo(() => ({
    merged: layer(base.state, tidied(state), theirs, true),
    onTop: layer(base.state, tidied(state), theirs, false),
  }), [base, state, theirs]);
  const overlaps = unique(merged.overlaps.map(({ section }) => sectionNamed(section).title));
  const canMerge = !overlaps.length;
  const preview = (summary: string, from: Json, to: Json, open = false) => (
    <details open={open}>
      <summary>{summary}</summary>
      <Changes changes={changesBetween(from, to)} />
    </details>
  );
  return (
    <Notice tone="warning" title={`${entry.head.author} committed version ${entry.seq} first`}>
      <p>
        Your draft began from version {base.version}, and is kept. {canMerge
          ? "Your changes and theirs do not overlap."
          : `You both changed: ${overlaps.join(", ")}.`} Nothing is written until you commit.
      </p>
      {preview("What they changed", base.state, theirs)}
      {canMerge && preview("Merge: your changes added to theirs", theirs, merged.state, true)}
      {preview(
        "Keep mine on top: where both changed a field, yours stands",
        theirs,
        onTop.state,
        !canMerge,
      )}
      <div class="row">
        {canMerge && (
          <Button class="primary" action={() => draft.rebase(merged.state)}>Merge</Button>
        )}
        <Button action={() => draft.rebase(onTop.state)}>Keep mine on top</Button>
        <Confirm
          question="Take their version?"
          consequence="Your draft is erased from this browser."
          verb="Discard the draft"
          action={() => draft.discard()}
        >
          Take theirs
        </Confirm>
      </div>
    </Notice>
  );
}
