import { Lexer, type Token, Tokenizer, type Tokens } from "marked";

const MAX_DEPTH = 12;
const MAX_COLUMNS = 20;

/**
 * Markdown as it is meant in a chat, with bounded work. marked scans the rest of a paragraph for each
 * unclosed `*`, recurses once for each `>`, and pads every row of a table. Past a bound, markup stays text.
 */
class ChatTokenizer extends Tokenizer {
  /** How many characters may still be scanned for closing marks. */
  #allowance: number;
  #depth = 0;

  constructor(length: number) {
    super();
    this.#allowance = 500_000 + 4 * length;
  }

  // Raw HTML and link definitions would vanish from the text.
  override html(): undefined {}
  override tag(): undefined {}
  override def(): undefined {}

  override blockquote(src: string): Tokens.Blockquote | undefined {
    return this.#nested(() => super.blockquote(src));
  }

  override list(src: string): Tokens.List | undefined {
    return this.#nested(() => super.list(src));
  }

  override table(src: string): Tokens.Table | undefined {
    const header = src.slice(0, Math.max(0, src.indexOf("\n")));
    return header.split("|").length <= MAX_COLUMNS + 2 ? super.table(src) : undefined;
  }

  override emStrong(src: string, masked: string, before = ""): Tokens.Em | Tokens.Strong | undefined {
    const cannotOpen = /^[*_]\s/.test(src) || (src[0] === "_" && /[\p{L}\p{N}]/u.test(before));
    return cannotOpen ? undefined : this.#metered(src, () => super.emStrong(src, masked, before));
  }

  // A single tilde means "about", or the home folder.
  override del(src: string, masked: string, before = ""): Tokens.Del | undefined {
    return src.startsWith("~~") ? this.#metered(src, () => super.del(src, masked, before)) : undefined;
  }

  #metered<Found extends Token>(src: string, find: () => Found | undefined): Found | undefined {
    if (this.#allowance <= 0) return undefined;
    const token = this.#nested(find);
    this.#allowance -= (token?.raw ?? src).length;
    return token;
  }

  #nested<Found>(find: () => Found | undefined): Found | undefined {
    if (this.#depth >= MAX_DEPTH) return undefined;
    this.#depth++;
    const token = find();
    this.#depth--;
    return token;
  }
}

export function lex(markdown: string): Token[] {
  return new Lexer({ gfm: true, tokenizer: new ChatTokenizer(markdown.length) }).lex(markdown);
}
