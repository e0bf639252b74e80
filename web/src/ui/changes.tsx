/** Differences, field by field. Every text is shown as it was written, never as Markdown. */

import { type ChangeObject, diffLines, diffWordsWithSpace } from "diff";
import { useMemo } from "preact/hooks";
import { TAGS } from "spec/constants/page.ts";
import { partNumber } from "../core/conversation-parts.ts";
import type { Change } from "../core/diff.ts";
import { placeOf } from "../core/operations.ts";
import { asText } from "../core/state.ts";
import { type Json, unique } from "../core/text.ts";
import { sectionNamed } from "../core/unknown.ts";
import { BASES, spoken, spokenSize } from "./labels.ts";
import { patiently } from "./patience.ts";
import { counted } from "./time.ts";

const CHOSEN = [...TAGS, "basis"];
const CONTEXT_LINES = 2;
const MAX_WORD_DIFF_CHARS = 4_000;
const PATIENCE = { timeout: 300 };

type Part = Pick<ChangeObject<string>, "value"> & { added?: boolean; removed?: boolean };

/** `byAgent` lists the places to mark as the agent's. */
export function Changes({ changes, byAgent = [] }: { changes: Change[]; byAgent?: string[] }) {
  if (!changes.length) return <p class="muted">No differences.</p>;
  const parts = changes.filter(({ section, before, after }) =>
    section === "attachments" &&
    [before, after].filter(Boolean).map((item) => partNumber(item as Json)).some(Boolean)
  );
  return (
    <div class="changes">
      {[...Map.groupBy(changes.filter((each) => !parts.includes(each)), (change) => change.section)]
        .map(([name, own]) => (
          <div key={name} role="group" aria-label={`Changes to ${sectionNamed(name).title}`}>
            <p class="label">{sectionNamed(name).title}</p>
            {own.map((change) => (
              <div key={change.id} class="change">
                <span class="tag" data-value={change.change}>{spoken(change.change)}</span>
                <div class="body">
                  <Fields change={change} />
                </div>
                {byAgent.includes(placeOf(name, change.id)) && <span class="tag agent">Agent</span>}
              </div>
            ))}
          </div>
        ))}
      {parts.length > 0 && <ConversationChange parts={parts} />}
    </div>
  );
}

/** One line, however many stored parts it takes. */
function ConversationChange({ parts }: { parts: Change[] }) {
  const bytes = (side: "before" | "after") =>
    spokenSize(parts.reduce((sum, each) => sum + (Number((each[side] as Json)?.size) || 0), 0));
  return (
    <div role="group" aria-label="Changes to the conversation">
      <p class="label">Conversation</p>
      <p class="change">
        {parts.some(({ before }) => before) && <del>{bytes("before")} removed</del>}
        {parts.some(({ after }) => after) && <ins>{bytes("after")} added</ins>}
      </p>
    </div>
  );
}

function Fields({ change: { section, id, change, before, after } }: { change: Change }) {
  const { shape, primary } = sectionNamed(section);
  if (change === "reordered") return <>The items are in another order.</>;
  const [old, fresh] = [before, after]
    .map((value) => (shape === "list" ? value ?? {} : { [id]: value }) as Json);
  const keys = unique([...shape === "list" ? [primary] : [], ...Object.keys({ ...old, ...fresh })])
    .filter((key) => shape !== "list" || key !== "id");
  return (
    <>
      {keys.map((key) => (
        <div key={key} class={section === "markdown" ? "difference literal" : "difference"}>
          {key !== primary && <small>{`${spoken(key)}: `}</small>}
          {shape === "list" && CHOSEN.includes(key)
            ? <ChoiceChange name={key} before={old[key]} after={fresh[key]} />
            : <TextChange before={asText(old[key])} after={asText(fresh[key])} />}
        </div>
      ))}
    </>
  );
}

/** A field with fixed values, which are words for a program. */
function ChoiceChange({ name, before, after }: { name: string; before: unknown; after: unknown }) {
  const [old, fresh] = [before, after]
    .map((value) => name === "basis" && BASES.get(asText(value)) || spoken(value));
  if (old === fresh) return <span>{old}</span>;
  return <span>{old && <del>{old}</del>}{old && fresh && " → "}{fresh && <ins>{fresh}</ins>}</span>;
}

function lineParts(before: string, after: string): Part[] | undefined {
  // Without a line end, a last line would count as changed when another is added after it.
  const end = before && after && !(before.endsWith("\n") && after.endsWith("\n")) ? "\n" : "";
  return diffLines(before + end, after + end, PATIENCE);
}

/** None if the texts share only spaces, since their words would then alternate unreadably. */
function wordParts(before: string, after: string): Part[] | undefined {
  const parts = diffWordsWithSpace(before, after, PATIENCE);
  const sharesWords = parts?.some(({ value, added, removed }) =>
    !added && !removed && value.trim()
  );
  return sharesWords || !before || !after || before === after ? parts : undefined;
}

function TextChange({ before, after }: { before: string; after: string }) {
  return useMemo(() => {
    const byLine = (before + after).includes("\n") || before.length > MAX_WORD_DIFF_CHARS;
    const found = patiently(() => (byLine ? lineParts : wordParts)(before, after));
    const parts: Part[] = found ??
      [{ value: before, removed: true }, { value: after, added: true }];
    return (
      <span class={byLine ? "lines" : undefined}>
        {parts.map(({ value, added, removed }, i) =>
          added
            ? <ins key={i}>{value}</ins>
            : removed
            ? <del key={i}>{value}</del>
            : <Unchanged key={i} text={value} first={i === 0} last={i === parts.length - 1} />
        )}
      </span>
    );
  }, [before, after]);
}

function Unchanged({ text, first, last }: { text: string; first: boolean; last: boolean }) {
  const lines = text.split(/(?<=\n)/);
  const [head, tail] = [first ? 0 : CONTEXT_LINES, last ? 0 : CONTEXT_LINES];
  const hidden = lines.length - head - tail;
  if (hidden < 3 || (first && last)) return <span>{text}</span>;
  return (
    <span>
      {lines.slice(0, head).join("")}
      <small class="gap">{counted(hidden, "unchanged line")}</small>
      {lines.slice(head + hidden).join("")}
    </span>
  );
}
