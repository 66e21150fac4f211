import type { Db } from "../store.ts";
export type TrialTables = Record<never, never>;
export async function createTrialTables(_db: Db): Promise<void> {}
