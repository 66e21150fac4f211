import { type Change, findChanges, reversalsIn } from "../../changes/changes.ts";
import type { Uses } from "../../chat/core.ts";
import { isSameLine, type LandedMove, type Line, movesIn } from "./moves.ts";

/** Where a line, or a part of one, first came from. */
export interface Source extends Line {
  /** Without one, it was written by hand. */
  change?: Change;
  /** For a line written by hand: the latest time at which that can have been. */
  at: number;
  /** The numbers of the consolidations that it passed through, oldest first. */
  through: number[];
}

/** Traces lines of these files, and of those that were consolidated into them, back to their first writing. */
export async function openOrigins(
  { store, ledger, workspace }: Uses<"store" | "ledger" | "workspace">,
  space: string,
): Promise<(line: Line) => Promise<Source[]>> {
  const moves = await movesIn(store.db, space);
  const moving = new Set(moves.map(({ run }) => run));
  const all = await findChanges(store.db, space, { state: "kept" }, Number.MAX_SAFE_INTEGER);
  const changes = new Map(all.filter(({ run }) => !moving.has(run)).map((change) => [change.id, change]));
  const reversals = new Set((await reversalsIn(store.db, space)).map(({ key }) => key));
  const writers = new Map<string, Map<string, Pick<Source, "change" | "at">>>();

  async function writerOf({ path, text }: Line): Promise<Pick<Source, "change" | "at">> {
    let byText = writers.get(path);
    if (!byText) {
      byText = new Map();
      writers.set(path, byText);
      for (const { changeId, key, at, lines } of await ledger.locked(space, (git) => git.additionsTo(path))) {
        if (key && reversals.has(key)) continue;
        const change = changeId === undefined ? undefined : changes.get(changeId);
        if (changeId && !change) continue;
        for (const line of lines) byText.set(line, { change, at: change?.createdAt ?? at });
      }
    }
    return byText.get(text) ?? { at: workspace.jail(space).stat(path)?.mtimeMs ?? Date.now() };
  }

  async function trace(line: Line, earlier: LandedMove[]): Promise<Source[]> {
    const index = earlier.findLastIndex(({ isApplied, result }) => isApplied && isSameLine(result, line));
    const move = earlier[index];
    if (!move) return [{ path: line.path, text: line.text, ...(await writerOf(line)), through: [] }];
    const sources: Source[] = [];
    for (const source of move.sources)
      if (!source.isOutdated) sources.push(...(await trace(source, earlier.slice(0, index))));
    return sources.map((source) => ({ ...source, through: [...new Set([...source.through, move.number])] }));
  }

  return (line) => trace(line, moves);
}
