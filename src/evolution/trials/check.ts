import * as z from "zod";
import { fold } from "../../text/fold.ts";
import { oneLine } from "../../text/strings.ts";

/** A request that went wrong, and what a right answer must show. */
export interface Check {
  request: string;
  contains: string[];
  lacks: string[];
  order: string[];
  /** What only a model can tell, such as a tone. */
  judge: string;
}

const MOST_REQUEST_CHARS = 4000;
const MOST_PHRASES = 10;

const phrases = z
  .array(z.string())
  .optional()
  .transform((items = []) => items.map((item) => item.replace(/\s+/g, " ").trim()).filter(Boolean));

/** The limits are refinements, which stay out of the schema that every review is sent. */
export const checkSchema: z.ZodType<Check> = z
  .object({
    request: z.string().trim(),
    contains: phrases,
    lacks: phrases,
    order: phrases,
    judge: z
      .string()
      .optional()
      .transform((text = "") => oneLine(text, 500)),
  })
  .refine(
    ({ request }) => request !== "" && request.length <= MOST_REQUEST_CHARS,
    `request takes 1 to ${MOST_REQUEST_CHARS} characters`,
  )
  .refine(
    ({ contains, lacks, order }) => contains.length + lacks.length + order.length <= MOST_PHRASES,
    `give at most ${MOST_PHRASES} phrases`,
  )
  .refine(
    ({ contains, lacks, order, judge }) => contains.length + lacks.length + order.length > 0 || judge !== "",
    "give contains, lacks, order or judge",
  );

/** Letter case, spacing and bold type change no word. */
export function folded(text: string): string {
  return fold(text.replaceAll("**", ""));
}

/** The first plain assertion that an answer breaks, in words. */
export function faultIn(answer: string, { contains, lacks, order }: Check): string | undefined {
  const text = folded(answer);
  // A phrase may be about bold type itself.
  const at = (phrase: string): number =>
    phrase.includes("**") ? answer.indexOf(phrase) : text.indexOf(folded(phrase));
  const missing = [...contains, ...order].find((phrase) => at(phrase) < 0);
  if (missing) return `the answer lacks ${quoted(missing)}`;
  const unwanted = lacks.find((phrase) => at(phrase) >= 0);
  if (unwanted) return `the answer has ${quoted(unwanted)}`;
  const places = order.map((phrase) => text.indexOf(folded(phrase)));
  const early = places.findIndex((place, index) => place < (places[index - 1] ?? 0));
  if (early < 0) return undefined;
  return `the answer has ${order
    .slice(early - 1, early + 1)
    .reverse()
    .map(quoted)
    .join(" before ")}`;
}

export function quoted(text: string): string {
  return `“${oneLine(text, 80)}”`;
}

/** What an answer that passes has shown. */
export function describeCheck({ contains, lacks, order, judge }: Check): string {
  return [
    contains.length > 0 && `has ${contains.map(quoted).join(", ")}`,
    lacks.length > 0 && `lacks ${lacks.map(quoted).join(", ")}`,
    order.length > 0 && `has ${order.map(quoted).join(" before ")}`,
    judge && `meets ${quoted(judge)}, as judged by a model`,
  ]
    .filter(Boolean)
    .join(" and ");
}
