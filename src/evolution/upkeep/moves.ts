import type { Gate } from "../../changes/gate.ts";
import { linesOf } from "../../changes/lines.ts";
import { inStyleOf } from "../../changes/merge.ts";
import type { Move, PlacedLine } from "../../changes/steps.ts";
import type { Db } from "../../store/store.ts";
import { Draft } from "../../workspace/draft.ts";
import { withText } from "../../workspace/file.ts";

export interface Line {
  path: string;
  text: string;
}

export interface TidyMove extends Move {
  sources: (PlacedLine & { isOutdated: boolean })[];
}

export interface LandedMove extends TidyMove {
  run: string;
  step: number;
  /** The id and the number of its consolidation. */
  change: string;
  number: number;
  /** False once it has been taken apart, by an undo of its consolidation or of one of its sources. */
  isApplied: boolean;
}

export function isSameLine(a: Line, b: Line): boolean {
  return a.path === b.path && a.text === b.text;
}

/** Notes as lists of lines, written to the draft in one go. */
export class NoteLines {
  private readonly notes = new Map<string, string[]>();
  private readonly draft: Draft;

  constructor(draft: Draft) {
    this.draft = draft;
  }

  lines(path: string): string[] {
    return this.notes.getOrInsertComputed(path, () => linesOf(this.draft.read(path)));
  }

  /** A line that stands twice must be there twice. */
  holds(wanted: Line[]): boolean {
    return wanted.every(
      (line) =>
        this.lines(line.path).filter((text) => text === line.text).length >=
        wanted.filter((other) => isSameLine(line, other)).length,
    );
  }

  /** Returns where the line stood. */
  remove({ path, text }: Line): number {
    const index = this.lines(path).lastIndexOf(text);
    if (index >= 0) this.lines(path).splice(index, 1);
    return index;
  }

  insert({ path, text, index }: PlacedLine): void {
    this.lines(path).splice(index, 0, text);
  }

  save(): void {
    for (const [path, lines] of this.notes) {
      const file = this.draft.read(path);
      if (lines.join("\n") === linesOf(file).join("\n")) continue;
      this.draft.put(path, lines.length > 0 ? withText(file, inStyleOf(file, lines)) : undefined);
    }
    this.notes.clear();
  }
}

export async function saveMoves(db: Db, space: string, run: string, moves: TidyMove[]): Promise<void> {
  for (const [step, { sources, result }] of moves.entries()) {
    const rows = sources.map(({ path, text, index, isOutdated }) => ({
      ...{ space, run, step, from_path: path, from_text: text, from_index: index },
      ...{ to_path: result.path, to_text: result.text, to_index: result.index },
      is_outdated: isOutdated ? (1 as const) : (0 as const),
      is_applied: 1 as const,
    }));
    await db.insertInto("line_moves").values(rows).execute();
  }
}

/** Oldest first. Those of a proposal count once it is kept. */
export async function movesIn(db: Db, space: string): Promise<LandedMove[]> {
  const rows = await db
    .selectFrom("line_moves as move")
    .innerJoin("changes", (join) =>
      join.onRef("changes.space", "=", "move.space").onRef("changes.run", "=", "move.run"),
    )
    .selectAll("move")
    .select(["changes.number", "changes.id as change"])
    .where("move.space", "=", space)
    .orderBy("changes.number")
    .orderBy("move.step")
    .orderBy("move.from_index", "desc")
    .execute();
  const moves = new Map<string, LandedMove>();
  for (const { run, step, ...row } of rows) {
    const move = moves.get(`${run} ${step}`) ?? {
      ...{ run, step, number: row.number, change: row.change, isApplied: row.is_applied === 1 },
      sources: [],
      result: { path: row.to_path, text: row.to_text, index: row.to_index },
    };
    const isOutdated = row.is_outdated === 1;
    move.sources.push({ path: row.from_path, text: row.from_text, index: row.from_index, isOutdated });
    moves.set(`${run} ${step}`, move);
  }
  return [...moves.values()];
}

export async function saveApplied(
  db: Db,
  space: string,
  { run, step, isApplied }: LandedMove,
): Promise<void> {
  await db
    .updateTable("line_moves")
    .set({ is_applied: isApplied ? 1 : 0 })
    .where((eb) => eb.and({ space, run, step }))
    .execute();
}

/** To a merge, a line that both sides removed is no clash, so a proposed move would bring back one that has gone. */
export function sourcesStillStand(db: Db, run: string): Gate {
  return async ({ view: { space, jail } }) => {
    const rows = await db
      .selectFrom("line_moves")
      .selectAll()
      .where((eb) => eb.and({ space, run }))
      .execute();
    const present = new NoteLines(new Draft(space, jail, false));
    const sources = rows
      .filter(
        ({ step, from_path, from_text }) =>
          !rows.some((made) => made.step < step && made.to_path === from_path && made.to_text === from_text),
      )
      .map(({ from_path, from_text }) => ({ path: from_path, text: from_text }));
    return present.holds(sources)
      ? undefined
      : { refuse: "A line that it tidies has changed or gone since." };
  };
}

/** Drops the moves of proposals that were discarded or have expired. */
export async function pruneMoves(db: Db, space: string): Promise<void> {
  const pending = db.selectFrom("proposals").select("run").where("state", "=", "pending");
  await db
    .deleteFrom("line_moves")
    .where("space", "=", space)
    .where("run", "not in", db.selectFrom("changes").select("run").where("space", "=", space))
    .where("run", "not in", pending.where("space", "=", space))
    .execute();
}
