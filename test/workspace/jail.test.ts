import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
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
  fc.assert(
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
