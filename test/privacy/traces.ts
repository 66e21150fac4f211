import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Home } from "../../src/base/home.ts";
import { databaseOf, query } from "../support/postgres/database.ts";

/** The places in a home that hold an ASCII word: in any name or byte, in base64, in a git object, or in a row. */
export function tracesOf(word: string, home: Home): string[] {
  const inBase64 = [0, 1, 2].map((shift) => Buffer.from(word.slice(shift)).toString("base64").slice(0, -4));
  const holds = (text: string) =>
    text.toLowerCase().includes(word.toLowerCase()) || inBase64.some((form) => text.includes(form));
  const places = new Map<string, string>();
  for (const entry of readdirSync(home.root, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    let content = entry.isFile() ? readFileSync(path, "latin1") : "";
    if (entry.parentPath === home.history) {
      const all = ["--git-dir", path, "cat-file", "--batch-all-objects", "--batch"];
      content = execFileSync("git", all, { encoding: "latin1", maxBuffer: 2 ** 28 });
    }
    places.set(relative(home.root, path), content);
  }
  if (databaseOf(home).MULL_DATABASE_URL) {
    const tables = query(home, "select tablename from pg_tables where schemaname = current_schema()");
    const rows = tables.flatMap(({ tablename }) => query(home, `select * from "${tablename}"`));
    const values = rows
      .flatMap(Object.values)
      .map((value) => Buffer.from(value?.buffer ? value : `${value}`));
    places.set("rows in place of mull.db", Buffer.concat(values).toString("latin1"));
  }
  return [...places].filter(([path, content]) => holds(path) || holds(content)).map(([path]) => path);
}
