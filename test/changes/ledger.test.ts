import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { newId } from "../../src/base/id.ts";
import type { Change } from "../../src/changes/changes.ts";
import { linesOf } from "../../src/changes/lines.ts";
import { changeOf } from "../../src/changes/outcome.ts";
import { textFile } from "../../src/workspace/file.ts";
import { putFile, snapshot } from "../support/bot.ts";
import { openCore } from "../support/core.ts";

const PATHS = ["MEMORY.md", "memory/2027-01-01.md", 'knowledge/a "b"/ünï code.md'];

test("undoing any change among random changes and hand edits removes that change alone", async () => {
  const { ledger, workspace, home } = await openCore();
  const edit = fc.record({
    path: fc.constantFrom(...PATHS),
    at: fc.nat(),
    kind: fc.constantFrom("add", "add", "rewrite"),
  });
  const step = fc.record({ byHand: fc.boolean(), edits: fc.array(edit, { minLength: 1, maxLength: 3 }) });

  await fc.assert(
    fc.property(fc.array(step, { minLength: 2, maxLength: 6 }), fc.nat(), async (steps, pick) => {
      const space = newId();
      const folder = join(home.spaces, space);
      putFile(join(folder, "MEMORY.md"), "first a\nfirst b\nfirst c\n");
      const changes: [number, Change][] = [];
      for (const [index, { byHand, edits }] of steps.entries()) {
        const draft = workspace.draft(space);
        for (const [part, { path, at, kind }] of edits.entries()) {
          const lines = linesOf(draft.read(path));
          const target = at % (lines.length + 1);
          // Each line is touched by one step only, so no undo has a true clash.
          if (kind === "rewrite" && lines[target]?.startsWith("first"))
            lines[target] = `step${index} was ${lines[target]}`;
          else lines.splice(target, 0, `step${index} line ${part}`);
          draft.put(path, textFile(`${lines.join("\n")}\n`));
        }
        if (byHand && index > 0)
          for (const { path, after } of draft.changes) putFile(join(folder, path), after!.bytes);
        else
          changes.push([
            index,
            changeOf(
              await ledger.land({ space, origin: "chat", run: newId(), key: newId(), files: draft.changes }),
            )!,
          ]);
      }

      const [index, change] = changes[pick % changes.length]!;
      const before = snapshot(folder);
      const sorted = (lines: string[]) => lines.toSorted();
      const now = () => PATHS.map((path) => linesOf(workspace.jail(space).read(path)));
      const others = (lines: string[]) =>
        lines.filter((line) => !line.startsWith(`step${index}`) && !line.startsWith("first"));
      const expected = now().map((lines) =>
        lines
          .filter((line) => !line.startsWith(`step${index} line`))
          .map((line) => line.replace(`step${index} was `, "")),
      );
      await ledger.reverse({ change, kind: "undo", key: newId() });
      expect(now().map(sorted)).toEqual(expected.map(sorted));
      expect(now().map(others)).toEqual(expected.map(others));
      await ledger.reverse({ change, kind: "redo", key: newId() });
      expect(snapshot(folder)).toEqual(before);
    }),
    { seed: 3, numRuns: 8 },
  );
});

test("landings from two connections to one home are numbered in turn and lose no line", async () => {
  const first = await openCore();
  const second = await openCore({}, first.home);
  const changes = await Promise.all(
    [first, second, first, second].map(({ ledger }, index) =>
      ledger.land({
        space: "s",
        origin: "chat",
        run: newId(),
        key: newId(),
        files: [{ path: "MEMORY.md", before: undefined, after: textFile(`line ${index}\n`) }],
      }),
    ),
  );
  expect(changes.map((change) => changeOf(change)!.number).sort()).toEqual([1, 2, 3, 4]);
  expect(linesOf(first.workspace.jail("s").read("MEMORY.md"))).toHaveLength(4);
});

test("a landing whose transaction fails leaves no trace", async () => {
  const { ledger, home } = await openCore();
  const landing = (text: string) => ({
    ...{ space: "s", origin: "review" as const, run: newId(), key: newId() },
    files: [{ path: "MEMORY.md", before: undefined, after: textFile(text) }],
  });
  await expect(
    ledger.land({ ...landing("lost\n"), record: () => Promise.reject(new Error("disk full")) }),
  ).rejects.toThrow("disk full");
  expect(snapshot(join(home.spaces, "s"))).toEqual({});
  const change = changeOf(await ledger.land(landing("kept\n")));
  expect(change!.number).toBe(1);
  expect(await ledger.diff(change!)).toEqual(landing("kept\n").files);
});

test("through any sequence of undos and redos, the file holds the lines of the kept changes", async () => {
  const { ledger, workspace } = await openCore();
  await fc.assert(
    fc.property(
      fc.array(fc.option(fc.nat(), { freq: 2 }), { minLength: 8, maxLength: 12 }),
      async (moves) => {
        const space = newId();
        const changes: Change[] = [];
        for (const move of moves) {
          const index = (move ?? 0) % changes.length;
          const change = move === null ? undefined : changes[index];
          const before = workspace.jail(space).read("MEMORY.md");
          if (change) {
            changes[index] = changeOf(
              await ledger.reverse({
                change,
                kind: change.state === "kept" ? "undo" : "redo",
                key: newId(),
              }),
            )!;
          } else {
            const after = textFile(`${before?.bytes ?? ""}- fact ${changes.length + 1}\n`);
            changes.push(
              changeOf(
                await ledger.land({
                  space,
                  origin: "chat",
                  run: newId(),
                  key: newId(),
                  files: [{ path: "MEMORY.md", before, after }],
                }),
              )!,
            );
          }
          const kept = changes
            .filter(({ state }) => state === "kept")
            .map(({ number }) => `- fact ${number}`);
          expect(linesOf(workspace.jail(space).read("MEMORY.md")).sort()).toEqual(kept.sort());
        }
      },
    ),
    { seed: 6, numRuns: 5 },
  );
});
