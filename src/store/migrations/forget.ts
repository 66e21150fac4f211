import type { Db } from "../store.ts";
import { key, required } from "./columns.ts";

export interface ForgetTables {
  /** Requests to forget, from the preview until the work is done. */
  forgettings: {
    id: string;
    space: string;
    conversation: string;
    /** Who asked, and alone may confirm. */
    account: string;
    /** Null stands for everything. It is emptied before the store is purged. */
    text: string | null;
    state: "asked" | "confirmed" | "scrubbed";
    /** What the person is told at the end. */
    answer: string;
    /** When it was asked or, later, confirmed. */
    at: number;
  };
}

export async function createForgetTables({ schema }: Db): Promise<void> {
  await schema
    .createTable("forgettings")
    .addColumn("id", "text", key)
    .addColumn("space", "text", required)
    .addColumn("conversation", "text", required)
    .addColumn("account", "text", required)
    .addColumn("text", "text")
    .addColumn("state", "text", required)
    .addColumn("answer", "text", required)
    .addColumn("at", "bigint", required)
    .execute();
}
