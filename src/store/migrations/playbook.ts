import type { Db } from "../store.ts";
export type PlaybookTables = Record<never, never>;
export async function createPlaybookTables(_db: Db): Promise<void> {}
