import type { Db } from "../store.ts";
export type MemoryTables = Record<never, never>;
export async function createMemoryTables(_db: Db): Promise<void> {}
