import { fileSection } from "../../agent/prompt.ts";
import type { RunScope, ToolResult } from "../../agent/tool.ts";
import { UserError } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import { timeZoneOf } from "../../chat/accounts.ts";
import { loadConversation } from "../../chat/conversations.ts";
import type { Uses } from "../../chat/core.ts";
import { head, oneLine } from "../../text/strings.ts";
import { type Hit, hitLine, messageHit, passagesOf, withNotesMarked } from "./hits.ts";
import { isSpoken } from "./message-sync.ts";
import type { Searcher } from "./searcher.ts";
import { spaceExceedsPrompt } from "./sources.ts";
import { undoneCauses } from "./undone.ts";

// What the model is shown: the results of the two tools, and what is recalled unasked.

const SEARCH_HITS = 10;
const SEARCH_PATIENCE_MS = 10 * SECOND;
const SURROUNDING_MESSAGES = 4;
const SURROUNDING_PIECES = 3;
const SURROUNDING_CHARS = 800;

const RECALL_HITS = 4;
const RECALL_PATIENCE_MS = 3;
/** From SQLite the latest messages are indexed before any timer fires, but PostgreSQL takes several round trips. */
const REMOTE_RECALL_PATIENCE_MS = 500;
/** No more are read to find those that may be recalled. */
const RECALL_CANDIDATES = 40;
/** About one rare word of a request, or two usual ones. */
const LEAST_COVERAGE = 0.25;
const SHORTEST_EXCERPT = 80;
const RECALL_HEADING = "Recalled from earlier, as information that may not apply:";

async function zoneOf(
  { store, settings }: Uses<"settings" | "store">,
  { conversation, actor }: RunScope,
): Promise<string | undefined> {
  const chat = await loadConversation(store.db, conversation);
  return timeZoneOf(store.db, settings, chat, actor?.account);
}

/** A replay must not find the correction that it is meant to test, even after that has left the prompt. */
function isHidden({ kind, conversation }: RunScope, { message }: Hit): boolean {
  return kind === "trial" && message?.conversation === conversation;
}

/** A chat run has its conversation's latest messages before it. Any other run has none. */
async function promptTest(
  { store }: Uses<"settings" | "store">,
  { kind, conversation }: RunScope,
): Promise<(hit: Hit) => boolean> {
  const row = await store.db
    .selectFrom("conversations")
    .select("context_from")
    .where("id", "=", conversation)
    .executeTakeFirst();
  return ({ message }) =>
    kind === "chat" && message?.conversation === conversation && message.id > (row?.context_from ?? 0);
}

async function resultOf(
  core: Uses<"settings" | "store">,
  scope: RunScope,
  found: Hit[],
  ...remarks: string[]
): Promise<ToolResult> {
  const zone = await zoneOf(core, scope);
  const isUndone = await undoneCauses(core.store.db, scope.space);
  const hits = await withNotesMarked(core.store.db, scope.space, found);
  const lines = await Promise.all(
    hits.map(async (hit) =>
      hitLine(hit, zone, hit.message && (await isUndone(hit.message)) ? "its lesson was undone" : undefined),
    ),
  );
  return { content: [...lines, ...remarks].join("\n"), passages: passagesOf(hits) };
}

export async function searchAnswer(searcher: Searcher, scope: RunScope, query: string): Promise<ToolResult> {
  const { hits, isComplete } = await searcher.search(scope.space, query, {
    limit: SEARCH_HITS,
    patienceMs: SEARCH_PATIENCE_MS,
    // The question that led to this search would be its best hit.
    accept: (hit) => hit.message?.run !== scope.id && !isHidden(scope, hit),
  });
  return resultOf(
    searcher.core,
    scope,
    hits,
    ...(hits.length > 0 ? [] : ["Nothing found. Try other words."]),
    ...(isComplete ? [] : ["Indexing is not finished, so a later search may find more."]),
  );
}

async function messagesAround(searcher: Searcher, space: string, id: number): Promise<Hit[]> {
  const { store, settings } = searcher.core;
  const message = await searcher.message(space, id);
  if (!message || !isSpoken(message)) return [];
  const side = async (comparison: "<" | ">"): Promise<Hit[]> => {
    const rows = await store.db
      .selectFrom("messages")
      .selectAll()
      .where((eb) => eb.and({ space, conversation: message.conversation }))
      .where("id", comparison, id)
      .where("role", "in", ["user", "assistant"])
      .where("text", "!=", "")
      .orderBy("id", comparison === "<" ? "desc" : "asc")
      .limit(SURROUNDING_MESSAGES)
      .execute();
    return rows.map((row) => messageHit(row, oneLine(row.text, SURROUNDING_CHARS)));
  };
  const whole = messageHit(message, head(message.text, settings.MULL_MAX_TOOL_RESULT_CHARS));
  return [...(await side("<")).reverse(), whole, ...(await side(">"))];
}

export async function getAnswer(searcher: Searcher, scope: RunScope, id: string): Promise<ToolResult> {
  const [, kind, number] = /^\W*([mf])(\d{1,15})\W*$/.exec(id) ?? [];
  if (!kind) throw new UserError("Give the id of a hit from memory_search, such as m12.");
  const hits =
    kind === "m"
      ? await messagesAround(searcher, scope.space, Number(number))
      : searcher.piecesAround(scope.space, Number(number), SURROUNDING_PIECES);
  if (hits.every((hit) => isHidden(scope, hit)))
    throw new UserError(`There is no ${kind}${number} here now. Search again.`);
  return resultOf(searcher.core, scope, hits);
}

export async function recall(
  searcher: Searcher,
  scope: RunScope,
  request: string,
): Promise<string | undefined> {
  const { core } = searcher;
  const isInPrompt = await promptTest(core, scope);
  let memory: string | undefined;
  let isUndone: Awaited<ReturnType<typeof undoneCauses>> | undefined;
  const seen = new Set([request.trim()]);
  const accept = async (hit: Hit): Promise<boolean> => {
    if (isInPrompt(hit) || isHidden(scope, hit) || seen.has(hit.text)) return false;
    seen.add(hit.text);
    memory ??= fileSection("MEMORY.md", core.settings.MULL_MAX_MEMORY_CHARS)(scope.draft) ?? "";
    if (memory.includes(hit.text)) return false;
    if (!hit.message) return true;
    isUndone ??= await undoneCauses(core.store.db, scope.space);
    return !(await isUndone(hit.message));
  };
  const { hits } = await searcher.search(scope.space, request, {
    limit: RECALL_HITS,
    patienceMs: core.settings.MULL_DATABASE_URL ? REMOTE_RECALL_PATIENCE_MS : RECALL_PATIENCE_MS,
    byWordsOnly: true,
    sharedOnly: !(await spaceExceedsPrompt(core, scope)),
    select: (ranked, { isVague }) =>
      isVague ? [] : ranked.filter(({ coverage }) => coverage >= LEAST_COVERAGE).slice(0, RECALL_CANDIDATES),
    accept,
  });
  if (hits.length === 0) return undefined;

  const zone = await zoneOf(core, scope);
  const lines = [RECALL_HEADING];
  let room = core.settings.MULL_MAX_RECALL_CHARS - RECALL_HEADING.length;
  for (const hit of await withNotesMarked(core.store.db, scope.space, hits)) {
    const excess = hitLine(hit, zone).length + 1 - room;
    if (excess > 0 && hit.text.length - excess < SHORTEST_EXCERPT) continue;
    const line = hitLine(
      excess > 0 ? { ...hit, text: oneLine(hit.text, hit.text.length - excess) } : hit,
      zone,
    );
    lines.push(line);
    scope.outside.push(...passagesOf([hit]));
    room -= line.length + 1;
  }
  return lines.length > 1 ? lines.join("\n") : undefined;
}
