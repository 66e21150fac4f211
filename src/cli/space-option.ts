import { existsSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../base/errors.ts";
import { findAccount, firstSpaceOf } from "../chat/accounts.ts";
import type { Uses } from "../chat/core.ts";
import { isSpaceId } from "../workspace/paths.ts";

/** The space that `--space` names, by its own id or by an account's, such as `telegram:1001`. */
export async function spaceOption(
  core: Uses<"store" | "workspace">,
  typed: string,
  { mayBeNew = false } = {},
): Promise<string> {
  const account = await findAccount(core.store.db, typed);
  const space = account?.space ?? (typed.includes(":") ? firstSpaceOf(typed) : typed);
  if (!isSpaceId(space)) {
    throw new UserError(
      `${JSON.stringify(typed)} is not a space id. Use letters, digits and hyphens, as in telegram-1001.`,
    );
  }
  const { spaces } = core.workspace.home;
  if (mayBeNew || account || existsSync(join(spaces, space))) return space;
  throw new UserError(`There is no space ${space}. Each space is a folder in ${spaces}.`);
}
