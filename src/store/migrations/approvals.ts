import type { Db } from "../store.ts";
import { key, required, unique } from "./columns.ts";

export interface ApprovalTables {
  approvals: {
    id: string;
    /** The tool call's. */
    key: string;
    space: string;
    conversation: string;
    run: string;
    account: string;
    tool: string;
    risk: string;
    state: "pending" | "allowed" | "denied";
    answered_by: string | null;
    expires_at: number;
  };
  /** What an Always button allowed. */
  grants: { id: string; space: string; account: string; name: string; granted_by: string };
}

export async function createApprovals({ schema }: Db): Promise<void> {
  await schema
    .createTable("approvals")
    .addColumn("id", "text", key)
    .addColumn("key", "text", unique)
    .addColumn("space", "text", required)
    .addColumn("conversation", "text", required)
    .addColumn("run", "text", required)
    .addColumn("account", "text", required)
    .addColumn("tool", "text", required)
    .addColumn("risk", "text", required)
    .addColumn("state", "text", required)
    .addColumn("answered_by", "text")
    .addColumn("expires_at", "bigint", required)
    .execute();
  await schema
    .createTable("grants")
    .addColumn("id", "text", key)
    .addColumn("space", "text", required)
    .addColumn("account", "text", required)
    .addColumn("name", "text", required)
    .addColumn("granted_by", "text", required)
    .addUniqueConstraint("grants_once", ["space", "account", "name"])
    .execute();
}
