/**
 * Markdown as tokens, or null if it costs too much. The lexer is exponential on some short texts,
 * and a table or a reference link can make far more than was written.
 */

import { getDefaults, Lexer, type Links, type Token, Tokenizer } from "marked";
import { patiently } from "./patience.ts";

const MAX_INLINE_CHARS = 8_000;
const MAX_CHARS = 400_000;
const MAX_DEPTH = 40;
// Work is counted in characters that are read again or made.
const WORK_PER_CHAR = 50;
const WORK_PER_CELL = 25;

class Bounded extends Lexer {
  #depth = 0;

  constructor(private allowance: number, private deadline: number, breaks: boolean) {
    super({ ...getDefaults(), breaks, tokenizer: new Metered() });
  }

  charge(work = 0): void {
    this.allowance -= work;
    const over = this.allowance < 0 || this.#depth > MAX_DEPTH;
    if (over || performance.now() > this.deadline) throw new RangeError();
  }

  override blockTokens(source: string, tokens: Token[] = [], clipped?: boolean) {
    this.#depth++;
    this.charge(source.length);
    const found = super.blockTokens(source, tokens, clipped);
    this.#depth--;
    return found as Token[] & { links: Links };
  }

  override inline(source: string, tokens?: Token[]): Token[] {
    this.charge(WORK_PER_CELL);
    return super.inline(source, tokens);
  }

  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    if (source.length <= MAX_INLINE_CHARS) return super.inlineTokens(source, tokens);
    tokens.push({ type: "text", raw: source, text: source });
    return tokens;
  }
}

/** The lexer tries `space` first for each block, and `escape` first for each span. */
class Metered extends Tokenizer {
  declare lexer: Bounded;

  override space(source: string) {
    this.lexer.charge();
    return super.space(source);
  }

  override escape(source: string) {
    this.lexer.charge();
    return super.escape(source);
  }

  override reflink(source: string, links: Links) {
    const token = super.reflink(source, links);
    if (token && "href" in token) this.lexer.charge(token.href.length);
    return token;
  }
}

function bounded<T>(text: string, breaks: boolean, lex: (lexer: Lexer) => T): T | null {
  if (text.length > MAX_CHARS) return null;
  return patiently((milliseconds) => {
    const allowance = (text.length + 100) * WORK_PER_CHAR;
    try {
      return lex(new Bounded(allowance, performance.now() + milliseconds, breaks));
    } catch {
      return null;
    }
  });
}

/** `links` are definitions from elsewhere in the document. With `breaks`, a line's end is kept. */
export function lexed(text: string, links: Links = {}, breaks = false) {
  return bounded(text, breaks, (lexer) => {
    Object.assign(lexer.tokens.links, links);
    return lexer.lex(text);
  });
}
