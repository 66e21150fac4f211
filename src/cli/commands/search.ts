import { createInterface } from "node:readline";
import { localDate } from "../../base/time.ts";
import { printable } from "../../channels/terminal/format.ts";
import type { Hit } from "../../memory/search/hits.ts";
import { Searcher } from "../../memory/search/searcher.ts";
import { wholeNumber } from "../output.ts";
import { spaceOption } from "../space-option.ts";
import { openCore } from "../with-home.ts";

const MOST_HITS = 1000;

function asJson(hits: Hit[]): string {
  return JSON.stringify(
    hits.map(({ id, importId, text, source, at }) => ({
      id: importId ?? id,
      text,
      source,
      at: new Date(at),
    })),
  );
}

function asText(hits: Hit[], zone: string | undefined): string {
  const shown = hits.map(
    ({ id, importId, text, source, at }) =>
      `${localDate(at, zone)}  ${source}  [${importId ?? id}]\n${text.replace(/^/gm, "  ")}\n`,
  );
  return printable(shown.join("\n")) || "Nothing found.";
}

export async function search(
  words: string[],
  options: { space: string; json?: boolean; limit: string },
): Promise<void> {
  const limit = wholeNumber(options.limit, "--limit", MOST_HITS);
  await using core = await openCore();
  const space = await spaceOption(core, options.space);
  using cleanup = new DisposableStack();
  const searcher = cleanup.adopt(new Searcher(core), (opened) => opened.close());
  const queries =
    words.length > 0
      ? [words.join(" ")]
      : createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY });
  for await (const query of queries) {
    const { hits } = await searcher.search(space, query, { limit });
    console.log(options.json ? asJson(hits) : asText(hits, core.settings.MULL_TIMEZONE));
  }
}
