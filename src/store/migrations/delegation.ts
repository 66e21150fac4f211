import type { Db } from "../store.ts";
import { key, required } from "./columns.ts";

export interface DelegationTables {
  /** Sub-tasks at work in the background. The row goes in the transaction that queues their report. */
  delegations: { id: string; space: string; conversation: string };
}

export async function createDelegationTables({ schema }: Db): Promise<void> {
  await schema
    .createTable("delegations")
    .addColumn("id", "text", key)
    .addColumn("space", "text", required)
    .addColumn("conversation", "text", required)
    .execute();
}
