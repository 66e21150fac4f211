import { withoutSecrets } from "../base/secrets.ts";
import type { Gate } from "../changes/gate.ts";
import type { StoredMessage } from "../chat/messages.ts";
import { fold } from "../text/fold.ts";
import { oneLine } from "../text/strings.ts";
import type { Stretch } from "./stretch.ts";

/** Models tidy up case, spacing and quotation marks when they quote, which changes no word. */
function comparable(text: string): string {
  return fold(text)
    .replace(/[‘’`´]/g, "'")
    .replace(/[“”„«»]/g, '"');
}

/** One short word could be found in any message, so a part of one must be more than that. */
const SHORTEST_PART_BYTES = 6;
/** A letter of a script that puts spaces between its words. */
const SPACED = /[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}]{2}/u;

function isQuotedFrom(quote: string, message: string): boolean {
  const bare = (text: string): string => comparable(text).replace(/^[\s"']+|[\s"'.!。]+$/g, "");
  const words = bare(quote);
  if (Buffer.byteLength(words) < SHORTEST_PART_BYTES) return words !== "" && words === bare(message);
  const text = comparable(message);
  const splitsWord = (at: number): boolean => at > 0 && SPACED.test(text.slice(at - 1, at + 1));
  for (let at = text.indexOf(words); at >= 0; at = text.indexOf(words, at + 1)) {
    if (!splitsWord(at) && !splitsWord(at + words.length)) return true;
  }
  return false;
}

/** The person's message that a quote is from. */
export function sourceOf(
  quote: string,
  { messages }: Stretch,
): Extract<StoredMessage, { role: "user" }> | undefined {
  const own = messages.filter((message) => message.role === "user").filter(({ forwarded }) => !forwarded);
  return own.find(({ text }) => isQuotedFrom(quote.replace(/\S*…$/, ""), text));
}

/** A review's lesson must rest on something that the person wrote in the stretch under review. */
export function quotesAreOwnWords(evidence: string[], stretch: Stretch): Gate {
  return () => {
    if (evidence.length === 0) {
      return {
        refuse: "Give at least one exact quote from the person as evidence. Without one, answer [SILENT].",
      };
    }
    const invented = evidence.find((quote) => !sourceOf(quote, stretch));
    if (invented === undefined) return undefined;
    return {
      refuse: `“${oneLine(withoutSecrets(invented), 120)}” is not what the person wrote. Quote exactly, from a <person> part only.`,
    };
  };
}
