import { hash } from "node:crypto";

const LONGEST_TOOL_NAME = 64;
const LONGEST_SERVER_NAME = 24;

/** Maps short names to the originals. A hash tells apart those that are cut or would be the same. */
function shortNames(
  originals: readonly string[],
  clean: (name: string) => string,
  limit: number,
): Map<string, string> {
  const namesakes = Map.groupBy(new Set(originals), clean);
  return new Map(
    originals.map((original) => {
      const name = clean(original);
      const fits =
        name !== "" && name.length <= limit && (name === original || namesakes.get(name)?.length === 1);
      return [fits ? name : `${name.slice(0, limit - 9)}-${hash("sha256", original).slice(0, 8)}`, original];
    }),
  );
}

/** None holds `__` or ends in `_`, so a tool's name shows whose it is. */
export function serverNames(originals: readonly string[]): Map<string, string> {
  const clean = (name: string): string => name.replace(/[^a-z\d-]+/gi, "_").replace(/^_|_$/g, "");
  return shortNames(originals, clean, LONGEST_SERVER_NAME);
}

/** From the names that every model API accepts to the server's own. */
export function toolNames(server: string, originals: readonly string[]): Map<string, string> {
  const prefix = `${server}__`;
  const names = shortNames(
    originals,
    (name) => name.replace(/[^\w-]/g, "_"),
    LONGEST_TOOL_NAME - prefix.length,
  );
  return new Map([...names].map(([name, original]) => [prefix + name, original]));
}
