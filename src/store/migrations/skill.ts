import type { Db } from "../store.ts";
export type SkillTables = Record<never, never>;
export async function createSkillTables(_db: Db): Promise<void> {}
