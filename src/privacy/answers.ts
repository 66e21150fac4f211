import { historyOf } from "../base/home.ts";
import { versionsInHistory } from "../changes/rewrite.ts";
import type { Uses } from "../chat/core.ts";
import { literal, plural } from "../text/strings.ts";
import { Contents } from "./contents.ts";
import { Phrase } from "./phrase.ts";
import { findInFiles, findInShared, spacesOf } from "./places.ts";
import { findInRows } from "./rows.ts";

type Parts = Uses<"store" | "workspace" | "ledger">;

const EXCERPTS_OF_EACH = 3;
const MOST_NAMES = 10;

/** What matches, or nothing if nothing does, and what lies beyond reach. Throws a UserError for an unfit text. */
export async function preview(
  core: Parts,
  ownSpace: string,
  text: string,
): Promise<{ matches: string | undefined; untouched: string[] }> {
  const { store, workspace, ledger } = core;
  const contents = new Contents(new Phrase(text));
  const counts = new Map<string, number>();
  const excerpts: string[] = [];
  const count = (noun: string, excerpt?: string): void => {
    const earlier = counts.get(noun) ?? 0;
    counts.set(noun, earlier + 1);
    if (excerpt && earlier < EXCERPTS_OF_EACH) excerpts.push(`- ${literal(excerpt)}`);
  };

  for (const space of await spacesOf(store.db, ownSpace)) {
    for await (const { path, before, left } of findInFiles(workspace.jail(space), contents)) {
      if (left) count("file", `${path}: ${contents.phrase.excerpt(`${before?.bytes}`)}`);
      else count("whole file", `${path} goes whole`);
    }
    await ledger.locked(space, async () => {
      for await (const { path, bytes } of versionsInHistory(historyOf(workspace.home, space)))
        if ((await contents.scrub(path, bytes)) !== bytes) count("saved version");
    });
    for await (const { noun, text } of findInRows(store.db, space, contents)) {
      const excerpt = contents.phrase.excerpt(text);
      count(noun, excerpt && `${noun}: ${excerpt}`);
    }
  }
  const totals = Array.from(counts, ([noun, total]) => plural(total, noun)).join(", ");
  return {
    matches: totals ? [`That is in ${totals}.`, ...excerpts].join("\n") : undefined,
    untouched: await untouched(core, ownSpace, contents),
  };
}

/** These lines are stored, so they must not repeat the phrase. */
export async function untouched(
  { store, workspace }: Parts,
  space: string,
  contents: Contents,
): Promise<string[]> {
  const { phrase } = contents;
  const shared = await findInShared(workspace.jail(space), contents);
  const accounts = await store.db.selectFrom("accounts").select("name").where("space", "=", space).execute();
  const list = (paths: string[]): string => {
    const more = paths.length > MOST_NAMES ? ` and ${paths.length - MOST_NAMES} more` : "";
    return literal(phrase.redact(paths.slice(0, MOST_NAMES).join(", "))) + more;
  };
  return [
    shared.length > 0 && `It is in shared files, which only the operator can change: ${list(shared)}.`,
    contents.unreadable.size > 0 && `I could not look inside ${list([...contents.unreadable])}.`,
    accounts.some(({ name }) => phrase.isIn(name)) &&
      "It is in the name that the platform gives this account.",
  ].filter((line) => line !== false);
}
