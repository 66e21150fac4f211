import type { Db } from "../store.ts";
import { key, required } from "./columns.ts";

export async function createLinks({ schema }: Db): Promise<void> {
  await schema
    .createTable("link_offers")
    .addColumn("code", "text", key)
    .addColumn("space", "text", required)
    .addColumn("conversation", "text", required)
    .addColumn("joining_conversation", "text")
    .addColumn("expires_at", "bigint", required)
    .execute();
}
