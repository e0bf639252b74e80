/** The questions when a draft overlaps a later version or another tab's edit. Loaded on demand. */

import "./loaded.ts";
import { useMemo } from "preact/hooks";
import type { Draft } from "../client/draft.ts";
import { changesBetween } from "../core/diff.ts";
import type { Clash } from "../core/drafts.ts";
import { merge } from "../core/merge.ts";
import { Changes } from "./changes.tsx";
import { Notice } from "./controls.tsx";
import { Overlaps } from "./overlaps.tsx";
import { counted } from "./time.ts";

/** `author` wrote the latest version. */
export function Conflict({ draft, author }: { draft: Draft; author: string }) {
  const [clash] = draft.record.value?.clashes ?? [];
  if (clash) return <BetweenTabs key={clash.id} draft={draft} clash={clash} />;
  return draft.behind.value ? <WithLatest draft={draft} author={author} /> : null;
}

function WithLatest({ draft, author }: { draft: Draft; author: string }) {
  const { base, state } = draft.record.value!;
  const { version, state: theirs } = draft.latest.value;
  const { overlaps } = useMemo(() => merge(base.state, state, theirs), [base, state, theirs]);
  if (!overlaps.length) return null;
  return (
    <Notice tone="warning" title={`Version ${version} was committed first, by ${author}`}>
      <p>
        You both changed{" "}
        {counted(overlaps.length, "place")}. All other changes, yours and theirs, are kept. Nothing
        is written until you commit.
      </p>
      <Overlaps
        overlaps={overlaps}
        sides={{ mine: ["Your draft", "Keep mine"], theirs: [`Version ${version}`, "Take theirs"] }}
        state={{ ...state, ...base.state }}
        onAnswered={(answers) => draft.catchUp(answers)}
      />
      <details>
        <summary>What they changed</summary>
        <Changes changes={changesBetween(base.state, theirs)} />
      </details>
    </Notice>
  );
}

function BetweenTabs({ draft, clash }: { draft: Draft; clash: Clash }) {
  const { overlaps } = useMemo(() => merge(clash.base, clash.mine, clash.theirs), [clash.id]);
  return (
    <Notice tone="warning" title="Two tabs changed the same place at the same moment">
      <Overlaps
        overlaps={overlaps}
        sides={{
          mine: ["In the draft now", "Keep this"],
          theirs: ["Set aside", "Take this instead"],
        }}
        state={clash.base}
        onAnswered={(answers) => draft.resolve(clash, answers)}
      />
    </Notice>
  );
}
