import type { Db } from "../store.ts";
import { required } from "./columns.ts";

export interface SkillTables {
  /** The files of an operator's skill as a space's copy last took them in: the base of the next merge. */
  skill_bases: { space: string; folder: string; path: string; bytes: Buffer; executable: number };
}

export async function createSkillTables({ schema }: Db): Promise<void> {
  await schema
    .createTable("skill_bases")
    .addColumn("space", "text", required)
    .addColumn("folder", "text", required)
    .addColumn("path", "text", required)
    .addColumn("bytes", "blob", required)
    .addColumn("executable", "integer", required)
    .addPrimaryKeyConstraint("skill_bases_key", ["space", "folder", "path"])
    .execute();
}
