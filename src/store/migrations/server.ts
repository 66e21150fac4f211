import type { Db } from "../store.ts";
export type ServerTables = Record<never, never>;
export async function createServerTables(_db: Db): Promise<void> {}
