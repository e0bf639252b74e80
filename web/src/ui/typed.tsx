/** Text as it was typed. Code spans and addresses are styled, and every character stays. */

import type { ComponentChildren } from "preact";
import { CONTROLS } from "spec/constants/page.ts";

const CODE = "`[^`\\n]+`";
// Without the punctuation that ends a sentence, and without anything that can hide in it.
const ADDRESS = String.raw`https?://[\w.~:/?#@!$&*+,;=%-]*[\w/=]`;
const STYLED = new RegExp(`(${CODE}|${ADDRESS})`);
const UNSEEN = new RegExp(`(${CONTROLS.source})`, "u");
const MAX_STYLED_CHARS = 20_000;

/** A link only to the web or to mail; anything else stays text. */
export function SafeLink({ href, children }: { href: string; children: ComponentChildren }) {
  const url = URL.parse(href);
  if (!url || !["https:", "http:", "mailto:"].includes(url.protocol)) return <>{children}</>;
  return (
    <a href={url.href} title={url.href} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}

/** A character that would be invisible, or turn the text around, is spelled as on a terminal. */
export function visible(text: string): ComponentChildren {
  const spelled = (each: string) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const runs = text.split(UNSEEN);
  if (runs.length > MAX_STYLED_CHARS) return text.replace(CONTROLS, spelled);
  return runs.map((run, at) => at % 2 ? <span key={at} class="unseen">{spelled(run)}</span> : run);
}

function styled(run: string, at: number) {
  if (at % 2 === 0) return visible(run);
  if (run.startsWith("`")) return <code key={at}>{visible(run)}</code>;
  return <SafeLink key={at} href={run}>{run}</SafeLink>;
}

export function Typed({ text }: { text: string }) {
  const runs = text.length > MAX_STYLED_CHARS ? [text] : text.split(STYLED);
  return <span class="typed">{runs.map(styled)}</span>;
}

export function AsTyped({ text }: { text: string }) {
  return (
    <p class="verbatim" dir="auto">
      <Typed text={text} />
    </p>
  );
}
