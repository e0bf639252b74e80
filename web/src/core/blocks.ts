/**
 * A note's headings, paragraphs and lists, however they were typed, at a bounded cost.
 * markdown-it is the parser that Python's is ported from, so both find the same lists.
 */

// @ts-types="@types/markdown-it"
import MarkdownIt from "markdown-it";
import rules from "spec/notes.json" with { type: "json" };
import { marked } from "./plain-notes.ts";
import { unwrapped } from "./replies.ts";

const LABEL = /^(?:(\*\*|__)[^\n]{1,80}\1[:：]?|[^\n]{1,80}[:：])$/u;
const FRONT_MATTER = /^---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*\n/s;
const FRONT_TITLE = /^title:[ \t]*(['"]?)(.+)\1$/m;

export interface Block {
  type: string;
  tag: string;
  content: string;
  children: Block[];
}

export const isList = ({ type }: Block) => type === "bullet_list" || type === "ordered_list";

/** Of a heading or a paragraph, on one line. */
export const words = (block: Block) =>
  (block.children[0]?.content ?? "").split("\n").map((line) => line.trim()).join(" ");

/** Of a heading, or else 0. A label, such as "**Next steps:**", ranks below every heading. */
export function levelOf(block: Block): number {
  if (block.type === "heading") return Number(block.tag[1]);
  return block.type === "paragraph" && LABEL.test(words(block)) ? 7 : 0;
}

/**
 * `title` is the front matter's. `cut` says that the text went on past what was parsed, and
 * `unmarked` that plain lines were taken for items.
 */
export function parse(text: string) {
  const { maxLines, maxTokens } = rules;
  text = text.replace(/\r\n?|[\v\f\x85\u2028\u2029]/g, "\n").replaceAll("\ufeff", "");
  const reply = unwrapped(text);
  if (reply?.isNote) text = reply.content;
  const [front = "", matter = ""] = FRONT_MATTER.exec(text) ?? [];
  const lines = text.slice(front.length).split("\n", maxLines + 1);
  text = rewritten(lines.slice(0, maxLines).join("\n"), rules.rewrites);
  const [asMarkdown, unmarked] = marked(text.split("\n"));
  text = rewritten(asMarkdown.join("\n"), rules.labelRewrites);
  const parser = new MarkdownIt("commonmark").disable(["blockquote", "reference"]);
  const tokens: ReturnType<typeof parser.parse> = [];
  tokens.push = (token) => {
    if (tokens.length === maxTokens) throw new RangeError();
    return Array.prototype.push.call(tokens, token);
  };
  try {
    parser.block.parse(text, parser, {}, tokens);
  } catch (error) {
    if (tokens.length < maxTokens) throw error;
  }
  const cut = lines.length > maxLines || tokens.length === maxTokens;
  return { title: FRONT_TITLE.exec(matter)?.[2] ?? "", blocks: tree(tokens), cut, unmarked };
}

function rewritten(text: string, rewrites: string[][]): string {
  for (const [pattern, replacement] of rewrites) {
    text = text.replace(new RegExp(pattern, "gm"), replacement.replace(/\\(1|g<1>)/, "$$01"));
  }
  return text;
}

function tree(tokens: ReturnType<MarkdownIt["parse"]>): Block[] {
  const nested: Block[][] = [[]];
  for (const { type, tag, content, nesting } of tokens) {
    if (nesting < 0) {
      nested.pop();
      continue;
    }
    const block = { type: type.replace(/_open$/, ""), tag, content, children: [] };
    let siblings = nested.at(-1)!;
    // Bullets straight after a numbered step are its parts, though indented too little.
    if (block.type === "bullet_list" && siblings.at(-1)?.type === "ordered_list") {
      siblings = siblings.at(-1)!.children.at(-1)!.children;
    }
    siblings.push(block);
    if (nesting > 0) nested.push(block.children);
  }
  return nested[0];
}
