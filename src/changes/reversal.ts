import { setImmediate as nextTurn } from "node:timers/promises";
import type { Db } from "../store/store.ts";
import { isNotes } from "../workspace/paths.ts";
import { landingsOf, reversalsIn } from "./changes.ts";
import { type Listed, NO_OBJECT, type Repository } from "./git.ts";
import type { Reversal } from "./ledger.ts";
import { type Plan, Replay } from "./replay.ts";

const BUSY_MS = 10;

/** Replays as much of the history as an undo or redo rests on. */
export async function planReversal(db: Db, repository: Repository, reversal: Reversal): Promise<Plan> {
  const { change } = reversal;
  const reversals = await reversalsIn(db, change.space);
  let [first = { id: 0, key: "" }] = await landingsOf(db, change);
  // Which of two equal lines a later undo took shows only from the change that it undid.
  for (const later of reversals.toReversed()) {
    if (later.id < first.id) break;
    const [start = first] = await landingsOf(db, { id: later.change });
    if (start.id < first.id) first = start;
  }
  const commits = await repository.since(first.key);
  const isFollowed = followedFrom(commits, change.id);
  const relevant = commits
    .map((commit) => ({ ...commit, entries: commit.entries.filter(({ path }) => isFollowed(path)) }))
    .filter(({ entries, changeId }) => entries.length > 0 || changeId);

  const kinds = new Map(reversals.map(({ key, kind }) => [key, kind]));
  const replay = new Replay(change.id, (await reversal.moves?.()) ?? new Map());
  let pausedAt = performance.now();
  for await (const { changeId, key = "", files } of repository.read(relevant)) {
    replay.add({
      files,
      landing: changeId ? { change: changeId, kind: kinds.get(key) ?? "make" } : undefined,
    });
    if (performance.now() - pausedAt < BUSY_MS) continue;
    await nextTurn();
    pausedAt = performance.now();
  }
  return replay.plan(reversal.kind);
}

/** The files that a change's lines can have reached: lines move among notes, and other files are renamed whole. */
function followedFrom(commits: Listed[], change: string): (path: string) => boolean {
  const own = commits.filter(({ changeId }) => changeId === change);
  const paths = new Set(own.flatMap(({ entries }) => entries.map(({ path }) => path)));
  for (const { entries } of [...commits, ...commits.toReversed()]) {
    const cameOrWent = entries.filter(({ ids }) => ids.includes(NO_OBJECT));
    for (const twins of Map.groupBy(cameOrWent, ({ ids }) => ids.find((id) => id !== NO_OBJECT)).values())
      if (twins.some(({ path }) => paths.has(path))) for (const { path } of twins) paths.add(path);
  }
  const hasNotes = paths.values().some(isNotes);
  return (path) => paths.has(path) || (hasNotes && isNotes(path));
}
