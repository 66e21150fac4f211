import type { Db } from "../store.ts";
export type ForgetTables = Record<never, never>;
export async function createForgetTables(_db: Db): Promise<void> {}
