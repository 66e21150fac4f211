import type { Db } from "../store.ts";
export type GateTables = Record<never, never>;
export async function createGateTables(_db: Db): Promise<void> {}
