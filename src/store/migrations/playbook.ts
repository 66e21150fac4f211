import type { Generated } from "kysely";
import type { Db } from "../store.ts";
import { key, required, serial, unique } from "./columns.ts";

export interface PlaybookTables {
  playbook_runs: {
    id: string;
    space: string;
    conversation: string;
    name: string;
    profile: string;
    /** The phases as they were at the start, and where the skill and the run keep their files, as JSON. */
    content: string;
    /** Of the skill's scripts at the start. */
    digest: string;
    phase: number;
    /** Goes up with each move. A confirmation or a button holds for one stay in a phase. */
    stay: number;
    state: "open" | "finished" | "cancelled";
  };
  playbook_journal: {
    id: Generated<number>;
    /** The tool call's or the command's. */
    key: string;
    space: string;
    conversation: string;
    run: string;
    phase: number;
    stay: number;
    kind: "started" | "passed" | "blocked" | "forced" | "confirmed" | "back" | "note" | "cancelled";
    /** Which of the phase's gates was confirmed. */
    gate: number | null;
    who: string;
    text: string;
    /** Given again if the key is repeated. */
    answer: string;
    at: number;
  };
}

export async function createPlaybookTables({ schema }: Db): Promise<void> {
  await schema
    .createTable("playbook_runs")
    .addColumn("id", "text", key)
    .addColumn("space", "text", required)
    .addColumn("conversation", "text", required)
    .addColumn("name", "text", required)
    .addColumn("profile", "text", required)
    .addColumn("content", "text", required)
    .addColumn("digest", "text", required)
    .addColumn("phase", "integer", required)
    .addColumn("stay", "integer", required)
    .addColumn("state", "text", required)
    .execute();
  await schema
    .createTable("playbook_journal")
    .addColumn("id", "integer", serial)
    .addColumn("key", "text", unique)
    .addColumn("space", "text", required)
    .addColumn("conversation", "text", required)
    .addColumn("run", "text", required)
    .addColumn("phase", "integer", required)
    .addColumn("stay", "integer", required)
    .addColumn("kind", "text", required)
    .addColumn("gate", "integer")
    .addColumn("who", "text", required)
    .addColumn("text", "text", required)
    .addColumn("answer", "text", required)
    .addColumn("at", "bigint", required)
    .execute();
  await schema
    .createIndex("playbook_runs_by_conversation")
    .on("playbook_runs")
    .columns(["conversation", "state"])
    .execute();
  await schema.createIndex("playbook_journal_by_run").on("playbook_journal").column("run").execute();
}
