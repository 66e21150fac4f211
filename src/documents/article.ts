import { isProbablyReaderable, Readability } from "@mozilla/readability";
import { parseHTML } from "linkedom";
import { oneLine } from "../text/strings.ts";
import { absolute, markdownOf } from "./html.ts";

/** Finding the article takes far more time and memory than converting the whole page. */
const LARGEST_SEARCHED = 1_500_000;
/** An "article" that is less of the page than this is more likely one item of a list or a thread. */
const SMALLEST_SHARE = 0.2;

/** The main article of a page, or the whole page if it has none. */
export function articleOf(html: string, url: string | undefined): string {
  if (html.length > LARGEST_SEARCHED) return markdownOf(html, url);
  const { document } = parseHTML(html);
  const base = absolute(document.querySelector("base[href]")?.getAttribute("href") ?? "", url);
  const whole = markdownOf(html, base);
  if (!whole) return "";
  const title = document.querySelector("head > title")?.textContent ?? "";
  // linkedom does not add the body that a page may leave out, and Readability needs one.
  const isArticle = document.querySelector("html > body") && isProbablyReaderable(document);
  const article = isArticle ? new Readability(document).parse() : undefined;
  const main = markdownOf(article?.content ?? "", base);
  const text = main.length >= whole.length * SMALLEST_SHARE ? main : whole;
  const heading = oneLine(article?.title || title, 200);
  return heading && !text.startsWith("# ") ? `# ${heading}\n\n${text}` : text;
}
