import pg from "pg";
import { hasCode, UserError } from "../../base/errors.ts";
import { StoreAway } from "../store.ts";

const NOT_PERMITTED = "42501";

/** Turns what an operator can get wrong in setting up into advice. It never quotes the URL. */
export function explained(error: unknown): unknown {
  if (error instanceof StoreAway)
    return new UserError(`${error.message}. Check MULL_DATABASE_URL, which needs PostgreSQL 14 or later.`);
  if (error instanceof URIError || hasCode(error, "ERR_INVALID_URL"))
    return new UserError(
      "MULL_DATABASE_URL is not a valid URL. In a password, write # as %23, / as %2F, ? as %3F and % as %25.",
    );
  if (error instanceof pg.DatabaseError && error.code === NOT_PERMITTED)
    return new UserError(`PostgreSQL refused: ${error.message}. Make Mull's user the database's owner.`);
  return error;
}
