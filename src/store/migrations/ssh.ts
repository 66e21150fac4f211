import type { Db } from "../store.ts";
export type SshTables = Record<never, never>;
export async function createSshTables(_db: Db): Promise<void> {}
