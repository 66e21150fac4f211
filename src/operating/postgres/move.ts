import { existsSync, mkdtempDisposableSync, statSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, UserError } from "../../base/errors.ts";
import type { Home } from "../../base/home.ts";
import { checkDatabase } from "../backup/sqlite.ts";
import { whileStopped } from "../stopped.ts";
import { holdsData, load } from "./load.ts";
import type { RowCounts } from "./tables.ts";

/** Copies a home's SQLite database into an empty PostgreSQL one, whole or not at all. */
export async function moveToPostgres(home: Home, url: string): Promise<RowCounts> {
  if (!existsSync(home.database))
    throw new UserError(`There is no ${home.database} to move. Check MULL_HOME.`);
  return whileStopped(home, async () => {
    if (await holdsData(url))
      throw new UserError("That database is not empty, and nothing was changed. Name a new one.");
    using scratch = mkdtempDisposableSync(join(home.root, ".mull-migrate-"));
    try {
      // Even to read the original, SQLite would write beside it, and an older format has to be converted.
      const [copy, before] = [join(scratch.path, "mull.db"), stampOf(home)];
      for (const suffix of ["", "-wal"])
        if (existsSync(home.database + suffix)) await copyFile(home.database + suffix, copy + suffix);
      await checkDatabase(copy);
      return await load(copy, url, {
        beforeCommit(): void {
          if (stampOf(home) !== before) throw new UserError("another command wrote to the home meanwhile");
        },
      });
    } catch (error) {
      throw new UserError(`Nothing was moved (${messageOf(error)}).`);
    }
  });
}

function stampOf({ database }: Home): string {
  const log = statSync(`${database}-wal`, { throwIfNoEntry: false });
  return `${statSync(database).mtimeMs} ${log?.size ? log.mtimeMs : 0}`;
}
