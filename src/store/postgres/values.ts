import pg from "pg";

// PostgreSQL refuses NUL in text, so it is stored as a pair that starts with a Unicode noncharacter.
const MARK = "\ufdd0";

/** Every number in the schema is whole, and PostgreSQL refuses any other in its place. */
export function toParameter(value: unknown): unknown {
  if (typeof value === "string") return value.replaceAll(MARK, `${MARK}1`).replaceAll("\0", `${MARK}0`);
  if (typeof value !== "number") return value;
  return Math.max(Number.MIN_SAFE_INTEGER, Math.min(Math.round(value), Number.MAX_SAFE_INTEGER));
}

export const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);
types.setTypeParser(pg.types.builtins.TEXT, (text) =>
  text.replaceAll(`${MARK}0`, "\0").replaceAll(`${MARK}1`, MARK),
);
