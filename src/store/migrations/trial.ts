import type { Db } from "../store.ts";
import { key, required } from "./columns.ts";

export interface TrialTables {
  /** Each check that a review's final draft was tried against. Lists hold one item a line. */
  trials: {
    id: string;
    space: string;
    /** The review, and so its change or proposal. */
    run: string;
    position: number;
    /** For an earlier check, the row in which it was first stated. */
    repeats: string | null;
    skills: string;
    request: string;
    contains: string;
    lacks: string;
    in_order: string;
    judge: string;
    outcome: "passed" | "failed" | "untried";
    reason: string;
    answer: string;
    created_at: number;
  };
  /** Undone changes that the operator added to `mull eval`, each as YAML. */
  eval_cases: { id: string; space: string; text: string };
}

export async function createTrialTables({ schema }: Db): Promise<void> {
  await schema
    .createTable("trials")
    .addColumn("id", "text", key)
    .addColumn("space", "text", required)
    .addColumn("run", "text", required)
    .addColumn("position", "integer", required)
    .addColumn("repeats", "text")
    .addColumn("skills", "text", required)
    .addColumn("request", "text", required)
    .addColumn("contains", "text", required)
    .addColumn("lacks", "text", required)
    .addColumn("in_order", "text", required)
    .addColumn("judge", "text", required)
    .addColumn("outcome", "text", required)
    .addColumn("reason", "text", required)
    .addColumn("answer", "text", required)
    .addColumn("created_at", "bigint", required)
    .execute();
  await schema.createIndex("trials_by_run").on("trials").columns(["space", "run"]).execute();
  await schema
    .createTable("eval_cases")
    .addColumn("id", "text", key)
    .addColumn("space", "text", required)
    .addColumn("text", "text", required)
    .execute();
}
