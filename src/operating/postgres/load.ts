import { silentLog } from "../../base/log.ts";
import { openPostgresStore } from "../../store/postgres/store.ts";
import { assertUnused, isEmpty, withConnection } from "./client.ts";
import { postgresSnapshot } from "./snapshot.ts";
import { loadIntoPostgres, type RowCounts } from "./tables.ts";

/** Throws while any Mull is connected to the database. */
export function holdsData(url: string): Promise<boolean> {
  return withConnection(url, async (query) => {
    await assertUnused(query);
    return !(await isEmpty(query));
  });
}

interface Loading {
  /** A new SQLite file for the rows that are replaced. */
  keepOldIn?: string;
  /** The last step before the commit. If it throws, no row has changed. */
  beforeCommit(): void;
}

/** Makes the database hold just the rows of a SQLite file in today's format, in one transaction. */
export async function load(
  file: string,
  url: string,
  { keepOldIn, beforeCommit }: Loading,
): Promise<RowCounts> {
  const store = await openPostgresStore(url, silentLog);
  try {
    if (keepOldIn) {
      const old = await postgresSnapshot(url);
      await old.saveAs(keepOldIn).finally(old.close);
    }
    return await store.write(async ({ db }) => {
      const counts = await loadIntoPostgres(file, db);
      beforeCommit();
      return counts;
    });
  } finally {
    await store.close();
  }
}
