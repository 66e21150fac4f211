import type { Db } from "../store.ts";
import { required } from "./columns.ts";

export interface GateTables {
  /** What an undone change had done to one file. `added` and `removed` are lines of plain text. */
  rejections: { space: string; change: string; path: string; added: string; removed: string; at: number };
  /** Lines of memory/ that carry outside text, and where that came from. */
  outside_lines: { space: string; text: string; source: string };
}

export async function createGateTables({ schema }: Db): Promise<void> {
  await schema
    .createTable("rejections")
    .addColumn("space", "text", required)
    .addColumn("change", "text", required)
    .addColumn("path", "text", required)
    .addColumn("added", "text", required)
    .addColumn("removed", "text", required)
    .addColumn("at", "bigint", required)
    .execute();
  await schema.createIndex("rejections_by_space").on("rejections").columns(["space", "at"]).execute();
  await schema
    .createTable("outside_lines")
    .addColumn("space", "text", required)
    .addColumn("text", "text", required)
    .addColumn("source", "text", required)
    .execute();
  await schema.createIndex("outside_lines_by_space").on("outside_lines").column("space").execute();
}
