import type { Generated } from "kysely";
import type { Db } from "../store.ts";
import { key, required, zero } from "./columns.ts";

export interface ScheduleTables {
  jobs: {
    id: string;
    space: string;
    conversation: string;
    channel: string;
    creator: string;
    kind: "text" | "task";
    /** The text to send, or the task to run. */
    content: string;
    rule: string;
    /** A one-off job stays for a while as done, so that it can be snoozed. */
    state: "active" | "paused" | "done";
    /** Null when nothing is to come. */
    next_at: number | null;
    /** Failed runs in a row. */
    failures: Generated<number>;
    /** Why Mull paused it. */
    fault: string | null;
    updated_at: number;
  };
  job_runs: {
    /** Also the key of its message in the outbox. */
    id: string;
    job: string;
    space: string;
    conversation: string;
    state: "running" | "queued" | "delivered" | "silent" | "failed";
    due_at: number;
    started_at: number;
    ended_at: number | null;
    attempts: Generated<number>;
    retry_at: Generated<number>;
    error: string | null;
  };
  /** What each tool call did, to answer a repeat of it and to confirm it under the reply. */
  job_calls: { key: string; space: string; conversation: string; run: string; text: string; at: number };
}

export async function createScheduleTables({ schema }: Db): Promise<void> {
  await schema
    .createTable("jobs")
    .addColumn("id", "text", key)
    .addColumn("space", "text", required)
    .addColumn("conversation", "text", required)
    .addColumn("channel", "text", required)
    .addColumn("creator", "text", required)
    .addColumn("kind", "text", required)
    .addColumn("content", "text", required)
    .addColumn("rule", "text", required)
    .addColumn("state", "text", required)
    .addColumn("next_at", "bigint")
    .addColumn("failures", "integer", zero)
    .addColumn("fault", "text")
    .addColumn("updated_at", "bigint", required)
    .execute();
  await schema
    .createTable("job_runs")
    .addColumn("id", "text", key)
    .addColumn("job", "text", required)
    .addColumn("space", "text", required)
    .addColumn("conversation", "text", required)
    .addColumn("state", "text", required)
    .addColumn("due_at", "bigint", required)
    .addColumn("started_at", "bigint", required)
    .addColumn("ended_at", "bigint")
    .addColumn("attempts", "integer", zero)
    .addColumn("retry_at", "bigint", zero)
    .addColumn("error", "text")
    .execute();
  await schema
    .createTable("job_calls")
    .addColumn("key", "text", key)
    .addColumn("space", "text", required)
    .addColumn("conversation", "text", required)
    .addColumn("run", "text", required)
    .addColumn("text", "text", required)
    .addColumn("at", "bigint", required)
    .execute();
  await schema.createIndex("jobs_due").on("jobs").columns(["kind", "channel", "next_at"]).execute();
  await schema.createIndex("jobs_of_space").on("jobs").column("space").execute();
  await schema.createIndex("job_runs_of_job").on("job_runs").columns(["job", "started_at"]).execute();
  await schema.createIndex("job_runs_by_state").on("job_runs").column("state").execute();
  await schema.createIndex("job_calls_of_run").on("job_calls").column("run").execute();
}
