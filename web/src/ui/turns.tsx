/** The conversation's entries in order, a stretch at a time. */

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Said, speaker, textOf } from "../core/conversation.ts";
import { hopLabel } from "../core/hops.ts";
import { first } from "../core/strings.ts";
import { Button } from "./controls.tsx";
import { Document } from "./markdown.tsx";
import { counted } from "./time.ts";
import { AsTyped } from "./typed.tsx";

const STRETCH = 60;
const MAX_STEPS_IN_A_ROW = 100;
const SHOWN_CHARS = 1_500;
// An agent writes these, and in Markdown.
const CLAIMS = ["message", "report", "plan", "summary"];

/** One entry, or a run of steps. `at` is the place of its first entry. */
interface Row {
  at: number;
  entries: Said[];
}

function rowsOf(entries: Said[]): Row[] {
  const rows: Row[] = [];
  for (const [at, entry] of entries.entries()) {
    const run = rows.at(-1)?.entries ?? [];
    const goesOn = entry.kind === "step" && run[0]?.kind === "step" && run[0].hop === entry.hop;
    if (goesOn && run.length < MAX_STEPS_IN_A_ROW) run.push(entry);
    else rows.push({ at, entries: [entry] });
  }
  return rows;
}

interface Props {
  entries: Said[];
  agents: Map<number, string>;
  /** The entry to go to. */
  place: { at: number } | null;
}

export function Turns({ entries, agents, place }: Props) {
  const rows = useMemo(() => rowsOf(entries), [entries]);
  const target = place ? rows.findLastIndex(({ at }) => at <= place.at) : -1;
  const [more, setMore] = useState({ place, before: 0, after: 0 });
  const { before, after } = more.place === place ? more : { before: 0, after: 0 };
  const from = Math.max(target - STRETCH / 2 - before, 0);
  const to = Math.max(target, 0) + STRETCH + after;
  const list = useRef<HTMLOListElement>(null);
  useLayoutEffect(() => {
    const row = list.current!.querySelector<HTMLElement>("[aria-current]");
    row?.focus({ preventScroll: true });
    row?.scrollIntoView();
  }, [place]);
  return (
    <>
      {from > 0 && (
        <Button action={() => setMore({ place, before: before * 2 + STRETCH, after })}>
          Show earlier
        </Button>
      )}
      <ol class="turns" ref={list}>
        {rows.slice(from, to).map(({ at, entries }, index) => {
          const [entry] = entries;
          const isTarget = from + index === target;
          const hop = hopLabel(entry.hop, agents);
          return (
            <li
              key={at}
              class="body"
              data-kind={entry.kind}
              aria-current={isTarget || undefined}
              tabIndex={isTarget ? -1 : undefined}
            >
              {entry.kind === "step"
                ? <Steps steps={entries} hop={hop} wanted={isTarget} />
                : <Turn entry={entry} hop={hop} wanted={isTarget} />}
            </li>
          );
        })}
      </ol>
      {to < rows.length && (
        <Button action={() => setMore({ place, before, after: after * 2 + STRETCH })}>
          Show later
        </Button>
      )}
    </>
  );
}

export function Claim({ entry }: { entry: Said }) {
  return CLAIMS.includes(entry.kind) ? <span class="tag agent">Its claim</span> : null;
}

function Turn({ entry, hop, wanted }: { entry: Said; hop: string; wanted: boolean }) {
  const [open, setOpen] = useState<boolean>();
  const isLong = entry.text.length > SHOWN_CHARS;
  const isFolded = isLong && !(open ?? wanted);
  const text = isFolded ? first(entry.text, SHOWN_CHARS) : entry.text;
  return (
    <>
      <div class="row">
        <bdi class="label">{speaker(entry)}</bdi>
        <Claim entry={entry} />
        <small class="push">{hop}</small>
      </div>
      <div class={isFolded ? "folded" : undefined} onFocusIn={() => setOpen(true)}>
        {CLAIMS.includes(entry.kind) ? <Document text={text} /> : <AsTyped text={text} />}
      </div>
      {isLong && (
        <button
          type="button"
          class="link more"
          aria-expanded={!isFolded}
          onClick={() => setOpen(isFolded)}
        >
          {isFolded ? "Show all" : "Show less"}
        </button>
      )}
    </>
  );
}

function Steps({ steps, hop, wanted }: { steps: Said[]; hop: string; wanted: boolean }) {
  const [toggled, setToggled] = useState<boolean>();
  const open = toggled ?? wanted;
  const failed = steps.filter(({ outcome }) => outcome === "failed").length;
  return (
    <details open={open} onToggle={(event) => setToggled(event.currentTarget.open)}>
      <summary>
        {counted(steps.length, "step")}
        {failed > 0 && <span class="failed">{`, ${failed} failed`}</span>}
        {open && ` (${hop})`}
      </summary>
      {open && steps.map((step, at) => <p key={at} class="literal step">{textOf(step)}</p>)}
    </details>
  );
}
