const TAGS = ["think", "thinking", "thought"].flatMap((name) => [`<${name}>`, `</${name}>`]);
const TOKEN = new RegExp(`(${TAGS.join("|")}|\`+|\n)`, "i");
const LONGEST_TAG = Math.max(...TAGS.map((tag) => tag.length));

/** Takes a streamed answer piece by piece and leaves out its `<think>` blocks. Tags in code stay. */
export class VisibleText {
  /** What can be shown so far. */
  text = "";
  /** A block closed that never opened: the server's chat template opens it in the prompt. */
  startedInThought = false;
  private held = "";
  private closingTag: string | undefined;
  private sawBlock = false;
  /** The backticks that opened the code span or block that the text is in. */
  private fence = "";

  push(piece: string): void {
    const text = this.held + piece;
    const cut = undecidedFrom(text);
    this.held = text.slice(cut);
    for (const token of text.slice(0, cut).split(TOKEN)) this.take(token);
  }

  end(): string {
    this.take(this.held);
    this.held = "";
    return this.text;
  }

  private take(token: string): void {
    const tag = token.startsWith("<") ? TAGS.find((known) => known === token.toLowerCase()) : undefined;
    if (this.closingTag) {
      if (tag === this.closingTag) this.closingTag = undefined;
    } else if (!tag || this.fence) this.show(token);
    else {
      if (!tag.startsWith("</")) this.closingTag = tag.replace("<", "</");
      else if (!this.sawBlock) {
        this.text = "";
        this.startedInThought = true;
      }
      this.sawBlock = true;
    }
  }

  private show(token: string): void {
    if (token.startsWith("`")) {
      if (!this.fence) this.fence = token;
      else if (token.length >= this.fence.length) this.fence = "";
    } else if (token === "\n" && this.fence.length < 3) this.fence = "";
    this.text += this.text ? token : token.trimStart();
  }
}

/** Where the ending starts that the next piece may turn into a tag or a longer run of backticks. */
function undecidedFrom(text: string): number {
  let cut = text.length;
  while (text[cut - 1] === "`") cut--;
  const start = text.lastIndexOf("<");
  if (start < 0 || text.length - start >= LONGEST_TAG) return cut;
  const ending = text.slice(start).toLowerCase();
  return TAGS.some((tag) => tag !== ending && tag.startsWith(ending)) ? start : cut;
}
