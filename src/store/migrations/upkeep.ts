import type { Generated } from "kysely";
import type { Db } from "../store.ts";
import { key, required, zero } from "./columns.ts";

export interface UpkeepTables {
  /** A space has a row only while something new waits for its night. */
  upkeep: {
    space: string;
    /** When the first new thing came. */
    since: number;
    /** 0 until its night has been worked out. */
    due_at: Generated<number>;
    /** How many landings and uses of skills are new, and how many of those wrote notes. */
    events: number;
    notes: number;
    /** The conversation that asked for it with /tidy. */
    asked_in: string | null;
    failures: Generated<number>;
  };
  /** One row for each line that a consolidation took up, with the line that it became. */
  line_moves: {
    space: string;
    run: string;
    /** Rows with one run and step became the same line. */
    step: number;
    from_path: string;
    from_text: string;
    from_index: number;
    to_path: string;
    to_text: string;
    to_index: number;
    /** The line lost to a newer one, which says nothing of it. */
    is_outdated: 0 | 1;
    is_applied: 0 | 1;
  };
  skill_uses: { space: string; skill: string; at: number };
  /** The workspace's files before and after a skill was published. Its history is in no space's repository. */
  publications: {
    space: string;
    run: string;
    path: string;
    side: "before" | "after";
    bytes: Buffer;
    executable: 0 | 1;
  };
}

export async function createUpkeepTables({ schema }: Db): Promise<void> {
  await schema
    .createTable("upkeep")
    .addColumn("space", "text", key)
    .addColumn("since", "bigint", required)
    .addColumn("due_at", "bigint", zero)
    .addColumn("events", "integer", required)
    .addColumn("notes", "integer", required)
    .addColumn("asked_in", "text")
    .addColumn("failures", "integer", zero)
    .execute();
  await schema
    .createTable("line_moves")
    .addColumn("space", "text", required)
    .addColumn("run", "text", required)
    .addColumn("step", "integer", required)
    .addColumn("from_path", "text", required)
    .addColumn("from_text", "text", required)
    .addColumn("from_index", "integer", required)
    .addColumn("to_path", "text", required)
    .addColumn("to_text", "text", required)
    .addColumn("to_index", "integer", required)
    .addColumn("is_outdated", "integer", required)
    .addColumn("is_applied", "integer", required)
    .execute();
  await schema
    .createTable("skill_uses")
    .addColumn("space", "text", required)
    .addColumn("skill", "text", required)
    .addColumn("at", "bigint", required)
    .addPrimaryKeyConstraint("skill_uses_key", ["space", "skill"])
    .execute();
  await schema
    .createTable("publications")
    .addColumn("space", "text", required)
    .addColumn("run", "text", required)
    .addColumn("path", "text", required)
    .addColumn("side", "text", required)
    .addColumn("bytes", "blob", required)
    .addColumn("executable", "integer", required)
    .execute();
  await schema.createIndex("upkeep_due").on("upkeep").column("due_at").execute();
  await schema.createIndex("line_moves_of_run").on("line_moves").columns(["space", "run"]).execute();
  await schema.createIndex("publications_of_run").on("publications").columns(["space", "run"]).execute();
}
