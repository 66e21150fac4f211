import type { Db } from "../store.ts";
export type ScheduleTables = Record<never, never>;
export async function createScheduleTables(_db: Db): Promise<void> {}
