/** Hostile Markdown. Tokens become DOM nodes, never an HTML string, and nothing is ever loaded. */

import "./loaded.ts";
import type { Links, MarkedToken, Token } from "marked";
import { Component, type ComponentChildren, h } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { lexed } from "./lexer.ts";
import { linkDefinitions, pieces } from "./pieces.ts";
import { hasPlainMarks } from "./plain-marks.ts";
import { SafeLink, visible } from "./typed.tsx";

const MAX_NESTING = 40;
// A text with none of these reads the same either way.
const MARKUP = /[\\`*_~[<>#&|\t]|^ *(?:[-+=]|\d+[.)]| {4})/m;

const ENTITIES: Record<string, string> = {
  amp: "&",
  lt: "<",
  gt: ">",
  quot: '"',
  apos: "'",
  nbsp: "\u00a0",
  copy: "©",
  mdash: "—",
  ndash: "–",
  hellip: "…",
  rarr: "→",
  larr: "←",
  times: "×",
};

function decoded(text: string): string {
  return text.replace(/&(?:#(\d{1,7}|x[\da-f]{1,6})|([a-z]+));/gi, (whole, number, name) => {
    const point = Number(`0${number}`);
    if (point > 0 && point <= 0x10ffff) return String.fromCodePoint(point);
    return Object.hasOwn(ENTITIES, name) ? ENTITIES[name] : whole;
  });
}

function nodes(tokens: Token[], depth = 0): ComponentChildren {
  return tokens.map((token, at) => {
    const asWritten = depth > MAX_NESTING || hasPlainMarks(tokens, at);
    return asWritten ? visible(token.raw) : node(token as MarkedToken, depth);
  });
}

function node(token: MarkedToken, depth: number): ComponentChildren {
  const inner = (tokens: Token[]) => nodes(tokens, depth + 1);
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "heading":
      // The page's own headings are the first two levels.
      return h(
        `h${Math.min(token.depth + 2, 6)}`,
        { class: `level-${token.depth}`, dir: "auto" },
        inner(token.tokens),
      );
    case "paragraph":
      return <p dir="auto">{inner(token.tokens)}</p>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, inner(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "code":
      return <pre tabIndex={0}><code>{visible(token.text)}</code></pre>;
    case "codespan":
      return <code>{visible(token.text)}</code>;
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled aria-label="Checklist item" />;
    case "list": {
      const items = token.items.map((item, i) => (
        <li key={i} class={item.task ? "task" : undefined} dir="auto">{inner(item.tokens)}</li>
      ));
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table": {
      const row = (tag: "th" | "td", cells: typeof token.header) => (
        <tr>{cells.map((cell) => h(tag, { class: cell.align ?? "" }, inner(cell.tokens)))}</tr>
      );
      return (
        <div class="scrolls" tabIndex={0}>
          <table>
            <thead>{row("th", token.header)}</thead>
            <tbody>{token.rows.map((cells) => row("td", cells))}</tbody>
          </table>
        </div>
      );
    }
    case "link":
      return <SafeLink href={decoded(token.href)}>{inner(token.tokens)}</SafeLink>;
    case "image":
      return <SafeLink href={token.href}>[Image not loaded: {token.text || token.href}]</SafeLink>;
    case "html":
      if (/^<br *\/?>$/i.test(token.raw)) return <br />;
      return token.block ? <p class="verbatim">{visible(token.raw)}</p> : visible(token.raw);
    case "text":
      return token.tokens ? inner(token.tokens) : visible(decoded(token.text));
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}

interface PieceProps {
  text: string;
  links?: Links;
  breaks?: boolean;
}

class Piece extends Component<PieceProps> {
  override shouldComponentUpdate({ text, links }: PieceProps) {
    return text !== this.props.text || links !== this.props.links;
  }

  override render({ text, links, breaks }: PieceProps) {
    const tokens = lexed(text, links, breaks);
    return tokens ? nodes(tokens) : <p class="verbatim">{visible(text)}</p>;
  }
}

interface Props {
  text: string;
  /** What was written, if `text` is only part of it. Null where the source is in view already. */
  source?: string | null;
}

/** Markdown loses characters, so whatever it may have changed can be switched to its source. */
function WithSource({ source, children }: { source: string | null; children: ComponentChildren }) {
  const [asked, setAsked] = useState(false);
  const offered = useMemo(() => source !== null && MARKUP.test(source), [source]);
  return (
    <div class="with-source">
      {offered && (
        <button
          type="button"
          class="quiet"
          aria-pressed={asked}
          onClick={() => setAsked(!asked)}
        >
          Source
        </button>
      )}
      {offered && asked ? <p class="source literal" dir="auto">{visible(source!)}</p> : children}
    </div>
  );
}

/** A longer field, where a line break was meant as one. */
export function Prose({ text, source = text }: Props) {
  return (
    <WithSource source={source}>
      <div class="prose">
        <Piece text={text} breaks />
      </div>
    </WithSource>
  );
}

export function Document({ text, source = text }: Props) {
  return (
    <WithSource source={source}>
      <Pieces text={text} />
    </WithSource>
  );
}

/** A document of any length: its start at once, and the rest between frames. */
function Pieces({ text }: { text: string }) {
  const [all, links] = useMemo(
    () => [[...pieces(text)], lexed(linkDefinitions(text))?.links],
    [text],
  );
  const [shown, setShown] = useState(1);
  useEffect(() => {
    if (shown >= all.length) return;
    const timer = setTimeout(() => setShown(shown + 2));
    return () => clearTimeout(timer);
  }, [shown, all]);
  return (
    <div class="prose document" aria-busy={shown < all.length}>
      {all.slice(0, shown).map((piece, i) => (
        <div key={i} class={i ? "piece" : undefined}>
          <Piece text={piece} links={links} />
        </div>
      ))}
    </div>
  );
}
