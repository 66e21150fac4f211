import { wordsOf } from "../../text/words.ts";
import type { Entry } from "./index-file.ts";
import { dayOf, relativePeriod, tellsTime } from "./periods.ts";
import { termsOf } from "./terms.ts";

type Source = Pick<Entry, "id" | "at" | "text"> &
  Partial<Pick<Entry, "message" | "path" | "author" | "answers">>;

/** A capital in the middle of a sentence. */
const NAME = /(?<=[\p{Ll},] ["“«]?)\p{Lu}\p{Ll}+/gu;

/** Addressing a member of the chat, in full or by the start of their name, tells nothing. */
function hasName(text: string, members: string[]): boolean {
  return (text.match(NAME) ?? [])
    .flatMap(wordsOf)
    .some((name) => !members.some((member) => member.startsWith(name)));
}

/** `label` is searched with the text but not shown, such as a file's name. `members` holds the words of authors' names. */
export function entryOf(source: Source, label = "", members: string[] = []): Entry {
  const { text, at } = source;
  const day = dayOf(at);
  const terms = termsOf(text);
  const endings = text.match(/[.!?]+(?=\s|$)|[。！？؟]/g) ?? [];
  return {
    ...{ message: null, path: null, author: null, answers: 0 },
    ...source,
    ...(relativePeriod(text, day) ?? { first: day, last: day }),
    day,
    length: terms.length,
    asks: endings.filter((ending) => /[?？؟]/.test(ending)).length / (endings.length || 1),
    tellsTime: Number(tellsTime(text)),
    hasName: Number(hasName(text, members)),
    terms: [...terms, ...termsOf(label)].join(" "),
  };
}
