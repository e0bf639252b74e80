/** The items of one section, to read. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { TAGS } from "spec/constants/page.ts";
import type { Bytes } from "../core/bytes.ts";
import { hopLabel, hopOf, letterOf } from "../core/hops.ts";
import type { Section } from "../core/spec.ts";
import { asText } from "../core/state.ts";
import { type Json, unique } from "../core/text.ts";
import { Lazy } from "./features.tsx";
import { BASES, spoken } from "./labels.ts";
import { AsTyped, SafeLink, visible } from "./typed.tsx";

// Here a text is a path or a command.
const LITERAL = ["files", "commands", "attachments"];
const SHOWN_ELSEWHERE = ["id", "basis", "sha256", "size", "mediaType", "output", "digest", ...TAGS];
// What a capture lists can be long, and must not bury what follows it.
const RECORDED = ["requests", "files", "commands"];
const SHOWN_AT_FIRST = 12;
const FOLDED_CHARS = 600;

const loadAttachment = () => import("./attachment.tsx");

export type Fetch = (sha256: string) => Promise<Bytes>;

const basisOf = (item: Json) => item.basis === "agent" ? undefined : BASES.get(item.basis);

/** A basis that every item has is said once, in the caption. */
function sharedBasis(items: Json[]): string | undefined {
  const bases = unique(items.map(basisOf));
  return bases.length === 1 ? bases[0] : undefined;
}

export function Caption({ name, items }: { name: string; items: Json[] }) {
  const done = items.filter((task) => task.status === "done").length;
  const progress = name === "tasks" && `${done} of ${items.length} done`;
  return <small>{[progress, sharedBasis(items)].filter(Boolean).join(" · ")}</small>;
}

interface Props {
  section: Section;
  items: Json[];
  agents: Map<number, string>;
  attachment: Fetch;
}

export function Items({ section, items, agents, attachment }: Props) {
  const [all, setAll] = useState(false);
  const saidOnce = sharedBasis(items);
  // An earlier failure may have been mended since.
  const lastRun = items.findLast(({ outcome }) => outcome === "passed" || outcome === "failed");
  const marks = (item: Json) =>
    [
      !saidOnce && basisOf(item),
      agents.size > 1 && letterOf(item) && hopLabel(hopOf(item), agents),
    ].filter(Boolean).join(" · ");
  const row = (item: Json) => (
    <li key={item.id}>
      {section.name === "hops" && hopOf(item) > 0 && <span class="tag">Hop {hopOf(item)}</span>}
      <Item section={section} item={item} />
      {marks(item) && <small>{marks(item)}</small>}
      {section.name === "attachments" && (
        <Lazy load={loadAttachment}>
          {({ AttachmentActions }) => (
            <AttachmentActions
              name={item.name}
              size={item.size}
              load={() => attachment(asText(item.sha256))}
            />
          )}
        </Lazy>
      )}
      {"output" in item && <Output text={asText(item.output)} open={item === lastRun} />}
    </li>
  );
  const left = items.length - SHOWN_AT_FIRST;
  if (all || !RECORDED.includes(section.name) || left <= SHOWN_AT_FIRST) {
    return <ul class="items">{items.map(row)}</ul>;
  }
  // How the work began, and where it has got to.
  return (
    <ul class="items">
      {items.slice(0, 2).map(row)}
      <li>
        <button type="button" class="link more" onClick={() => setAll(true)}>
          Show {left} more
        </button>
      </li>
      {items.slice(2 + left).map(row)}
    </ul>
  );
}

function Item({ section: { name, primary }, item }: { section: Section; item: Json }) {
  const text: string = item[primary];
  const details = Object.keys(item)
    .filter((key) => key !== primary && !SHOWN_ELSEWHERE.includes(key));
  return (
    <>
      {TAGS.filter((key) => key in item && item[key] !== "prompt").map((key) => (
        <span key={key} class="tag" data-value={asText(item[key])}>{spoken(item[key])}</span>
      ))}
      <div class="body">
        <Folded long={RECORDED.includes(name) && text.length > FOLDED_CHARS}>
          {LITERAL.includes(name)
            ? <code class="literal">{visible(text)}</code>
            : <AsTyped text={text} />}
        </Folded>
        {details.map((key) => <Detail key={key} name={key} text={asText(item[key])} />)}
      </div>
    </>
  );
}

export function Folded({ long, children }: { long: boolean; children: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  if (!long) return <>{children}</>;
  return (
    <>
      <div class={open ? undefined : "folded"} onFocusIn={() => setOpen(true)}>{children}</div>
      <button type="button" class="link more" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? "Show less" : "Show all"}
      </button>
    </>
  );
}

export function Output({ text, open }: { text: string; open?: boolean }) {
  return (
    <details class="output" open={open}>
      <summary>Output</summary>
      <pre tabIndex={0}>{visible(text)}</pre>
    </details>
  );
}

function Detail({ name, text }: { name: string; text: string }) {
  const known = name === "rationale" || name === "reason";
  return (
    <div class="detail">
      {name === "url"
        ? (
          <p class="verbatim">
            <SafeLink href={text}>{visible(text)}</SafeLink>
          </p>
        )
        : <AsTyped text={known ? text : `${spoken(name)}: ${text}`} />}
    </div>
  );
}
