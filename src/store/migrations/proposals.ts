import type { Db } from "../store.ts";
import { key, required, unique } from "./columns.ts";

export interface ProposalTables {
  /** Drafts that a gate held for a person to keep or discard. */
  proposals: {
    id: string;
    key: string;
    space: string;
    conversation: string;
    origin: string;
    run: string;
    summary: string;
    remark: string;
    evidence: string;
    reason: string;
    files: string;
    state: "pending" | "kept" | "discarded" | "expired";
    created_at: number;
    decided_at: number | null;
  };
  /** What a space has chosen for itself. */
  preferences: { space: string; name: string; value: string };
}

export async function createProposalTables({ schema }: Db): Promise<void> {
  await schema
    .createTable("proposals")
    .addColumn("id", "text", key)
    .addColumn("key", "text", unique)
    .addColumn("space", "text", required)
    .addColumn("conversation", "text", required)
    .addColumn("origin", "text", required)
    .addColumn("run", "text", required)
    .addColumn("summary", "text", required)
    .addColumn("remark", "text", required)
    .addColumn("evidence", "text", required)
    .addColumn("reason", "text", required)
    .addColumn("files", "text", required)
    .addColumn("state", "text", required)
    .addColumn("created_at", "bigint", required)
    .addColumn("decided_at", "bigint")
    .execute();
  await schema.createIndex("proposals_by_space").on("proposals").columns(["space", "created_at"]).execute();
  await schema
    .createTable("preferences")
    .addColumn("space", "text", required)
    .addColumn("name", "text", required)
    .addColumn("value", "text", required)
    .addPrimaryKeyConstraint("preferences_key", ["space", "name"])
    .execute();
}
