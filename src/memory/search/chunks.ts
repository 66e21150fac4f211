import { eachLine } from "../../changes/lines.ts";
import { head } from "../../text/strings.ts";

const CHUNK_CHARS = 800;
/** From the best place to cut to the worst. */
const BREAKS = ["\n#", "\n\n", "\n", ". ", "。", " "];

/** Cuts a text into pieces that can each be shown as a hit. Nothing but white space is lost. */
export function* chunksOf(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const window = head(text.slice(start, start + CHUNK_CHARS + 1), CHUNK_CHARS);
    const isLast = start + window.length === text.length;
    const cut = isLast ? undefined : BREAKS.find((mark) => window.lastIndexOf(mark) > CHUNK_CHARS / 4);
    const length = cut ? window.lastIndexOf(cut) + 1 : window.length;
    const chunk = window.slice(0, length).trim();
    if (chunk) yield chunk;
    start += length;
  }
}

/** Notes hold one fact a line. */
export function factsOf(text: string): IteratorObject<string> {
  return eachLine(text).flatMap(chunksOf);
}
