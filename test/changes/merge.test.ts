import * as fc from "fast-check";
import { expect, test } from "vitest";
import { hunksBetween } from "../../src/changes/lines.ts";
import { applyChange } from "../../src/changes/merge.ts";
import { textFile } from "../../src/workspace/file.ts";

const file = (text: string | undefined) => (text === undefined ? undefined : textFile(text));

function undo(
  before: string | undefined,
  after: string | undefined,
  now: string | undefined,
  path = "MEMORY.md",
) {
  const merged = applyChange({ path, before: file(after), after: file(before) }, file(now));
  return merged.clashes.length > 0 ? "clash" : merged.file?.bytes.toString();
}

test.each([
  ["keeps a line appended right after", "a\n", "a\nb\n", "a\nb\nc\n", "a\nc\n"],
  ["keeps a line put between its own", "", "a\nb\n", "a\nx\nb\n", "x\n"],
  ["keeps an edit of the line before", "a\n", "a\nb\n", "A\nb\n", "A\n"],
  ["keeps a file that has gained lines", undefined, "a\n", "a\nb\n", "b\n"],
  ["removes a file that ends up empty", "a\n", "a\nb\n", "b\n", undefined],
  ["restores a removed line beside a new one", "a\nb\nc\n", "a\nc\n", "a\nx\nc\n", "a\nb\nx\nc\n"],
  ["does not restore a line twice", "a\nb\n", "a\n", "a\nb\nc\n", "a\nb\nc\n"],
  ["does not restore a line that is back elsewhere", "a\nb\nc\n", "a\nc\n", "a\nc\nb\n", "a\nc\nb\n"],
  ["keeps mixed endings", "a\n", "a\nb\n", "a\nb\nc\r\nd\n", "a\nc\r\nd\n"],
  ["follows a line that was moved", "a\nb\nc\n", "a\nb\nc\nd\n", "d\na\nb\nc\n", "a\nb\nc\n"],
  ["keeps CRLF and a byte-order mark", "a\n", "a\nb\n", "\ufeffa\r\nb\r\nc", "\ufeffa\r\nc"],
  ["clashes with a rewrite of its line", "a\n", "a\nb\n", "a\nB\n", "clash"],
  ["clashes when its rewrite was removed", "a\nb\n", "a\nB\n", "a\n", "clash"],
  ["clashes with a changed binary file", undefined, "a\0", "a\0b", "clash"],
])("undo %s", (_, before, after, now, expected) => {
  expect(undo(before, after, now)).toBe(expected);
});

test("two different scripts of one name are never joined", () => {
  expect(undo("print(1)\n", undefined, "print(2)\n", "skills/a/run.py")).toBe("clash");
});

test("hunks turn one text into the other, also when it is long enough to be cut up", async () => {
  const edit = fc.tuple(fc.nat(), fc.nat(3), fc.array(fc.constantFrom("", "x", "line 7"), { maxLength: 3 }));
  await fc.assert(
    fc.property(fc.nat(3000), fc.array(edit, { maxLength: 30 }), (length, edits) => {
      const before = Array.from({ length }, (_, index) => (index % 3 ? `line ${index}` : ""));
      const after = [...before];
      for (const [at, count, lines] of edits) after.splice(at % (after.length + 1), count, ...lines);
      const rebuilt = [...before];
      const hunks = hunksBetween(before, after);
      for (const { start, removed, added } of hunks.toReversed())
        rebuilt.splice(start, removed.length, ...added);
      expect(rebuilt).toEqual(after);
      expect(hunks.flatMap(({ removed }) => removed).length).toBeLessThanOrEqual(edits.length * 6);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("undo takes out one change's lines and no others, whatever was done to the other lines since", async () => {
  const later = fc.tuple(fc.constantFrom("insert", "delete", "rewrite"), fc.nat());
  await fc.assert(
    fc.property(
      fc.nat(8),
      fc.array(fc.nat(), { minLength: 1, maxLength: 4 }),
      fc.array(later),
      (length, places, edits) => {
        const text = (lines: string[]) => lines.map((line) => `${line}\n`).join("");
        const before = Array.from({ length }, (_, index) => `old ${index}`);
        const after = [...before];
        for (const [index, at] of places.entries())
          after.splice(at % (after.length + 1), 0, `lesson ${index}`);
        const now = [...after];
        for (const [index, [kind, at]] of edits.entries()) {
          if (kind === "insert") now.splice(at % (now.length + 1), 0, `new ${index}`);
          else if (!now[at % now.length]!.startsWith("lesson"))
            now.splice(at % now.length, 1, ...(kind === "delete" ? [] : [`new ${index}`]));
        }
        expect(undo(text(before), text(after), text(now)) ?? "").toBe(
          text(now.filter((line) => !line.startsWith("lesson"))),
        );
      },
    ),
    { seed: 2, numRuns: 2000 },
  );
});
