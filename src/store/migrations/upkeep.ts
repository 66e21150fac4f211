import type { Db } from "../store.ts";
export type UpkeepTables = Record<never, never>;
export async function createUpkeepTables(_db: Db): Promise<void> {}
