import type { Row } from "../store/schema.ts";
import type { Db } from "../store/store.ts";
import type { Phase } from "./parse.ts";

export type JournalEntry = Row<"playbook_journal">;

/** What is fixed when a run starts. */
export interface Plan {
  phases: Phase[];
  skillFolder: string;
  runFolder: string;
}

export type PlaybookRun = Row<"playbook_runs"> & Plan;

export async function openRuns(db: Db, conversation: string): Promise<PlaybookRun[]> {
  const rows = await db
    .selectFrom("playbook_runs")
    .selectAll()
    .where((eb) => eb.and({ conversation, state: "open" }))
    .orderBy("name")
    .execute();
  return rows.map((row) => ({ ...row, ...(JSON.parse(row.content) as Plan) }));
}

export function journalOf(db: Db, { id }: PlaybookRun): Promise<JournalEntry[]> {
  return db.selectFrom("playbook_journal").selectAll().where("run", "=", id).orderBy("id").execute();
}

export function phaseOf({ phases, phase }: PlaybookRun): Phase {
  const current = phases[phase];
  if (!current) throw new Error(`a playbook run has no phase ${phase}`);
  return current;
}

export function placeOf(run: PlaybookRun): string {
  return `${run.name} (${run.profile}), phase ${run.phase + 1} of ${run.phases.length}: ${phaseOf(run).name}`;
}

/** Fills in the two variables that a gate's command gets from its environment. */
export function withFolders(text: string, { runFolder, skillFolder }: Plan): string {
  return text.replace(/\$(?:\{(RUN|SKILL)_DIR\}|(RUN|SKILL)_DIR\b)/g, (_, braced, bare) =>
    (braced ?? bare) === "RUN" ? runFolder : skillFolder,
  );
}
