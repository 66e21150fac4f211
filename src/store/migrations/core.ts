import { type CreateIndexBuilder, type Kysely, sql } from "kysely";
import type { Tables } from "../schema.ts";
import { key, required, serial, unique, zero } from "./columns.ts";

export async function createCore({ schema }: Kysely<Tables>): Promise<void> {
  const table = (name: string) => schema.createTable(name).addColumn("space", "text", required);
  const index = (on: string, ...columns: string[]): CreateIndexBuilder =>
    schema
      .createIndex(`${on}_by_${columns.join("_")}`)
      .on(on)
      .columns(columns);

  const statements = [
    table("accounts")
      .addColumn("id", "text", key)
      .addColumn("name", "text", required)
      .addColumn("kind", "text", required)
      .addColumn("time_zone", "text")
      .addColumn("chosen_zone", "text")
      .addColumn("role", "text", required)
      .addColumn("pairing_code", "text")
      .addColumn("code_expires_at", "bigint"),
    index("accounts", "space"),
    index("accounts", "kind", "role"),
    table("conversations")
      .addColumn("id", "text", key)
      .addColumn("channel", "text", required)
      .addColumn("account", "text", required)
      .addColumn("address", "text", required)
      .addColumn("is_group", "integer", required)
      .addColumn("active_at", "bigint", required)
      .addColumn("heard_at", "bigint", zero)
      .addColumn("context_from", "bigint", zero)
      .addColumn("reviewed_to", "bigint", zero)
      .addColumn("unreviewed", "integer", zero)
      .addColumn("review_asked", "integer", zero)
      .addColumn("review_failures", "integer", zero)
      .addColumn("review_retry_at", "bigint", zero),
    index("conversations", "active_at").where(sql.ref("unreviewed"), ">", 0),
    index("conversations", "space"),
    table("inbox")
      .addColumn("id", "integer", serial)
      .addColumn("conversation", "text", required)
      .addColumn("channel", "text", required)
      .addColumn("event", "text", required)
      .addColumn("account", "text", required)
      .addColumn("content", "text")
      .addColumn("received_at", "bigint", required),
    index("inbox", "channel", "event").unique(),
    index("inbox", "conversation", "id").where(sql.ref("content"), "is not", null),
    table("runs")
      .addColumn("id", "text", key)
      .addColumn("conversation", "text", required)
      .addColumn("account", "text", required)
      .addColumn("started_at", "bigint", required)
      .addColumn("ended_at", "bigint")
      .addColumn("effect_key", "text")
      .addColumn("preview", "text")
      .addColumn("failures", "integer", zero)
      .addColumn("retry_at", "bigint", zero)
      .addColumn("delay_told", "integer", zero),
    index("runs", "conversation").unique().where(sql.ref("ended_at"), "is", null),
    table("messages")
      .addColumn("id", "integer", serial)
      .addColumn("conversation", "text", required)
      .addColumn("run", "text")
      .addColumn("role", "text", required)
      .addColumn("author", "text")
      .addColumn("text", "text", required)
      .addColumn("details", "text", required)
      .addColumn("at", "bigint", required),
    index("messages", "conversation", "id"),
    table("outbox")
      .addColumn("id", "integer", serial)
      .addColumn("key", "text", unique)
      .addColumn("conversation", "text", required)
      .addColumn("channel", "text", required)
      .addColumn("body", "text", required)
      .addColumn("subject", "text")
      .addColumn("state", "text", required)
      .addColumn("sent_ids", "text", (column) => column.notNull().defaultTo("[]"))
      .addColumn("failures", "integer", zero)
      .addColumn("retry_at", "bigint", zero)
      .addColumn("error", "text")
      .addColumn("created_at", "bigint", required),
    index("outbox", "conversation", "id"),
    index("outbox", "state", "conversation", "id"),
    table("outbox_files")
      .addColumn("id", "integer", serial)
      .addColumn("message", "bigint", required)
      .addColumn("name", "text", required)
      .addColumn("voice", "integer", required)
      .addColumn("bytes", "blob", required),
    index("outbox_files", "message"),
    table("changes")
      .addColumn("id", "text", key)
      .addColumn("number", "integer", required)
      .addColumn("origin", "text", required)
      .addColumn("run", "text", required)
      .addColumn("summary", "text", required)
      .addColumn("remark", "text", required)
      .addColumn("evidence", "text", required)
      .addColumn("touched", "text", required)
      .addColumn("state", "text", required)
      .addColumn("created_at", "bigint", required)
      .addColumn("updated_at", "bigint", required),
    index("changes", "space", "number").unique(),
    index("changes", "run"),
    table("landings")
      .addColumn("id", "integer", serial)
      .addColumn("key", "text", unique)
      .addColumn("change", "text", required)
      .addColumn("kind", "text", required)
      .addColumn("settled", "integer", required),
    index("landings", "change"),
    index("landings", "settled", "space"),
    table("usage")
      .addColumn("run", "text", required)
      .addColumn("purpose", "text", required)
      .addColumn("model", "text", required)
      .addColumn("input_tokens", "integer", required)
      .addColumn("cached_tokens", "integer", required)
      .addColumn("output_tokens", "integer", required)
      .addColumn("at", "bigint", required),
    index("usage", "space", "at"),
  ];
  for (const statement of statements) await statement.execute();
}
