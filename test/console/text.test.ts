import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ENDPOINTS } from "../../console/api/endpoints.ts";
import { hasClash, mergeEdits, withEndingsOf } from "../../console/lib/merge.ts";
import { parsePatch } from "../../console/lib/patch.ts";
import { unifiedDiff } from "../../src/chat/patch.ts";
import { type RouteName, routes } from "../../src/server/contract/index.ts";
import { textFile } from "../../src/workspace/file.ts";

const lines = (...choices: string[]) =>
  fc.array(fc.constantFrom(...choices), { minLength: 1, maxLength: 12 });

test("the console's endpoints are the server's", () => {
  for (const [name, endpoint] of Object.entries(ENDPOINTS)) {
    const { method, path } = routes[name as RouteName];
    expect(endpoint).toBe(`${method} ${path}`);
  }
});

test("a line that looks like a diff's header stays a line of its file", async () => {
  const tricky = lines("-- a", "++ b", "++ /dev/null", "@@ -1,1 +1,1 @@", "(binary file)", "", "plain");
  const property = fc.property(tricky, tricky, async (removed, added) => {
    const patch = await unifiedDiff([
      { path: "old.md", before: textFile(`${removed.join("\n")}\n`), after: undefined },
      { path: "new.md", before: undefined, after: textFile(`${added.join("\n")}\n`) },
    ]);
    expect(parsePatch(patch)).toEqual([
      { path: "old.md", remark: "deleted", lines: removed.map((text) => ({ kind: "removed", text })) },
      { path: "new.md", remark: "new", lines: added.map((text) => ({ kind: "added", text })) },
    ]);
  });
  await fc.assert(property, { seed: 1 });
});

test("a merge keeps every line that either side wrote", async () => {
  const old = ["a", "b", "c"];
  const property = fc.property(
    lines(...old),
    lines(...old, "mine"),
    lines(...old, "theirs"),
    (base, mine, theirs) => {
      const merged = mergeEdits(base.join("\n"), mine.join("\n"), theirs.join("\n")).split("\n");
      const isNew = (word: string) => (line: string) => line === word;
      expect(merged.filter(isNew("mine"))).toEqual(mine.filter(isNew("mine")));
      expect(merged.filter(isNew("theirs"))).toEqual(theirs.filter(isNew("theirs")));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("two additions join, two rewrites clash, and CRLF changes neither", () => {
  expect(mergeEdits("a\r\n", "a\nmine\n", "a\r\ntheirs\r\n")).toBe("a\ntheirs\nmine\n");
  expect(hasClash(mergeEdits("a\r\n", "mine\n", "theirs\r\n"))).toBe(true);
  expect(withEndingsOf("a\r\n", "a\nb\n")).toBe("a\r\nb\r\n");
});
