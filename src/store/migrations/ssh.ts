import type { Generated } from "kysely";
import type { Db } from "../store.ts";
import { required, serial } from "./columns.ts";

export interface SshTables {
  /** The audit record. A row is written before its command is sent. */
  ssh_commands: {
    id: Generated<number>;
    space: string;
    run: string;
    /** The kind of run. */
    kind: string;
    /** Null for a review, which acts for nobody. */
    account: string | null;
    host: string;
    command: string;
    started_at: number;
    /** These two stay null if Mull dies first. */
    ended_at: number | null;
    outcome: string | null;
  };
}

export async function createSshTables({ schema }: Db): Promise<void> {
  await schema
    .createTable("ssh_commands")
    .addColumn("id", "integer", serial)
    .addColumn("space", "text", required)
    .addColumn("run", "text", required)
    .addColumn("kind", "text", required)
    .addColumn("account", "text")
    .addColumn("host", "text", required)
    .addColumn("command", "text", required)
    .addColumn("started_at", "bigint", required)
    .addColumn("ended_at", "bigint")
    .addColumn("outcome", "text")
    .execute();
}
