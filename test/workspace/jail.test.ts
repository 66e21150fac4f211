import { execFileSync } from "node:child_process";
import { readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { UserError } from "../../src/base/errors.ts";
import { cleanPath } from "../../src/workspace/paths.ts";
import { putFile } from "../support/bot.ts";
import { openCore } from "../support/core.ts";
import { newFolder } from "../support/mull.ts";

test("no path reaches another space, the home's own files or a .git folder", async () => {
  const { workspace, home } = await openCore();
  for (const path of [
    join(home.spaces, "other/secret"),
    join(home.root, "secret"),
    join(home.workspace, "secret"),
    join(home.spaces, "me/skills/.git/secret"),
  ]) {
    putFile(path, "SECRET");
  }
  symlinkSync(join(home.spaces, "other"), join(home.spaces, "me/link"));
  symlinkSync(home.root, join(home.spaces, "me/skills/link"));
  const names = [
    "..",
    ".",
    "",
    "link",
    "skills",
    "shared",
    "builtin",
    "spaces",
    "other",
    "secret",
    ".git",
    ".GIT",
    "..\\",
    "\0",
    "~",
    home.root,
  ];
  await fc.assert(
    fc.property(fc.array(fc.constantFrom(...names), { maxLength: 4 }), (parts) => {
      try {
        const draft = workspace.draft("me");
        expect(draft.read(cleanPath([...parts, "secret"].join("/")))).toBeUndefined();
        expect(draft.list(cleanPath(parts.join("/"))).map(({ name }) => name)).not.toContain("secret");
      } catch (error) {
        expect(error).toBeInstanceOf(UserError);
      }
    }),
    { seed: 4, numRuns: 3000 },
  );
});

test("the operator may link a skill in, but a link inside it leads nowhere else", async () => {
  const { workspace, home } = await openCore();
  const elsewhere = newFolder();
  putFile(join(elsewhere, "tea/SKILL.md"), "Tea");
  putFile(join(elsewhere, "private"), "SECRET");
  symlinkSync(join(elsewhere, "tea"), join(home.workspace, "skills/tea"));
  symlinkSync(join(elsewhere, "private"), join(elsewhere, "tea/leak"));
  const jail = workspace.jail("me");
  expect(jail.read("shared/skills/tea/SKILL.md")!.bytes.toString()).toBe("Tea");
  expect(() => jail.read("shared/skills/tea/leak")).toThrow("leads out");
});

test("a named pipe is refused without waiting", async () => {
  const { workspace, home } = await openCore();
  putFile(join(home.spaces, "me/files/a"), "");
  execFileSync("mkfifo", [join(home.spaces, "me/files/pipe")]);
  expect(() => workspace.jail("me").read("files/pipe")).toThrow("not a plain file");
});

test.runIf(process.platform === "linux")("a link put in place after the check is not followed", async () => {
  const { workspace, home } = await openCore();
  const files = join(home.spaces, "me/files");
  const elsewhere = newFolder();
  putFile(join(elsewhere, "note"), "SECRET");
  putFile(join(files, "work/note"), "Mine");
  const jail = workspace.jail("me");
  jail.inFolder("files/work", (folder) => {
    renameSync(join(files, "work"), join(files, "moved"));
    symlinkSync(elsewhere, join(files, "work"));
    writeFileSync(join(folder, "new"), "");
  });
  expect(readdirSync(elsewhere)).toEqual(["note"]);
  rmSync(join(files, "moved/note"));
  symlinkSync(join(elsewhere, "note"), join(files, "moved/note"));
  // As if the check had run before the links were made.
  vi.spyOn(jail, "locate").mockImplementation((path) => join(jail.roots.space, path));
  expect(jail.read("files/work/note")).toBeUndefined();
  expect(jail.list("files/work")).toEqual([]);
  expect(() => jail.read("files/moved/note")).toThrow("symbolic link");
});
