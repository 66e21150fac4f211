import type { Generated } from "kysely";
import type { Db } from "../store.ts";
import { key, required, serial, unique } from "./columns.ts";

export interface ServerTables {
  credentials: {
    id: string;
    /** A link is spent on a login. */
    kind: "key" | "link" | "login";
    /** Of the secret, which is not stored. */
    hash: string;
    name: string;
    /** Null for the operator. */
    space: string | null;
    /** The person to whom a link or login was given. */
    account: string | null;
    created_at: number;
    used_at: number | null;
    expires_at: number | null;
  };
  /** Web chat as its page shows it, which a platform would otherwise keep. */
  web_messages: {
    id: Generated<number>;
    key: string;
    space: string;
    conversation: string;
    sender: "person" | "mull";
    text: string;
    buttons: string;
    files: string;
    at: number;
  };
  /** The tool calls of background runs, for their traces. A chat run's are among its messages. */
  run_steps: {
    id: Generated<number>;
    space: string;
    run: string;
    tool: string;
    arguments: string;
    result: string;
    at: number;
  };
}

export async function createServerTables({ schema }: Db): Promise<void> {
  const index = (on: string, ...columns: string[]): { execute(): Promise<void> } =>
    schema
      .createIndex(`${on}_listed_by_${columns.slice(0, 2).join("_")}`)
      .on(on)
      .columns(columns);
  const tokens = ["purpose", "input_tokens", "cached_tokens", "output_tokens"];

  const statements = [
    schema
      .createTable("credentials")
      .addColumn("id", "text", key)
      .addColumn("kind", "text", required)
      .addColumn("hash", "text", unique)
      .addColumn("name", "text", required)
      .addColumn("space", "text")
      .addColumn("account", "text")
      .addColumn("created_at", "bigint", required)
      .addColumn("used_at", "bigint")
      .addColumn("expires_at", "bigint"),
    schema
      .createTable("web_messages")
      .addColumn("id", "integer", serial)
      .addColumn("key", "text", unique)
      .addColumn("space", "text", required)
      .addColumn("conversation", "text", required)
      .addColumn("sender", "text", required)
      .addColumn("text", "text", required)
      .addColumn("buttons", "text", required)
      .addColumn("files", "text", required)
      .addColumn("at", "bigint", required),
    schema
      .createTable("run_steps")
      .addColumn("id", "integer", serial)
      .addColumn("space", "text", required)
      .addColumn("run", "text", required)
      .addColumn("tool", "text", required)
      .addColumn("arguments", "text", required)
      .addColumn("result", "text", required)
      .addColumn("at", "bigint", required),
    index("web_messages", "conversation", "id"),
    index("run_steps", "run"),
    index("messages", "run"),
    index("usage", "run", "at"),
    index("usage", "at", ...tokens),
    index("changes", "created_at", "id", "state"),
    index("changes", "space", "created_at", "id"),
    index("proposals", "state", "created_at", "id"),
  ];
  for (const statement of statements) await statement.execute();
}
