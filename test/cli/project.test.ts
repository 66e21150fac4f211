import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { settingsPage } from "../../scripts/settings-page.ts";
import { packageRoot } from "../../src/base/package.ts";
import { newFolder } from "../support/mull.ts";

test("docs/settings.md is current", () => {
  const page = readFileSync(join(packageRoot, "docs/settings.md"), "utf8");
  expect(page, "Run `npm run docs`.").toBe(settingsPage());
});

test("the import check names upward and sideways imports, and folders with no layer", () => {
  const source = join(newFolder(), "src");
  const files = {
    "chat/fine.ts": 'import "../base/log.ts";\nimport { a } from "./other.ts";',
    "base/up.ts": '\nimport type {\n  A,\n} from "../chat/channel.ts";',
    "memory/deep/sideways.ts": 'await import("../../skills/load.ts");',
    "stray/file.ts": "",
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(source, name)), { recursive: true });
    writeFileSync(join(source, name), text);
  }
  const script = join(packageRoot, "scripts/check-imports.mjs");
  const { status, stderr } = spawnSync(process.execPath, [script, source], { encoding: "utf8" });
  expect(status).toBe(1);
  expect(stderr.trim().split("\n")).toEqual([
    "src/base/up.ts:4: base may not import ../chat/channel.ts",
    "src/memory/deep/sideways.ts:1: memory may not import ../../skills/load.ts",
    "src/stray/file.ts: stray has no layer in scripts/check-imports.mjs",
  ]);
});
