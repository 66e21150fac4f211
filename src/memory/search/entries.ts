import type { Entry } from "./index-file.ts";
import { dayOf, relativePeriod, tellsTime } from "./periods.ts";
import { termsOf } from "./terms.ts";

type Source = Pick<Entry, "id" | "at" | "text"> &
  Partial<Pick<Entry, "message" | "path" | "author" | "answers">>;

/** `label` is searched with the text but not shown, such as a file's name. */
export function entryOf(source: Source, label = ""): Entry {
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
    terms: [...terms, ...termsOf(label)].join(" "),
  };
}
