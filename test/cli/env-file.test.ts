import { lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "dotenv";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { loadSettings } from "../../src/base/settings.ts";
import { updateEnvFile, withValues } from "../../src/operating/env-file.ts";
import { newHome } from "../support/mull.ts";

test("changes a value where it stands, and keeps every other line", () => {
  const text = "# mine\nexport mull_model = 'old' \n\nOTHER=1\nMULL_MODEL=again\nOPENAI_API_KEY=gone\nLAST=x";
  expect(withValues(text, { MULL_MODEL: "new", OPENAI_API_KEY: undefined, TELEGRAM_BOT_TOKEN: "1:a" })).toBe(
    "# mine\nexport MULL_MODEL=new\n\nOTHER=1\nLAST=x\nTELEGRAM_BOT_TOKEN=1:a\n",
  );
});

test("leaves a line inside another setting's value alone", () => {
  const text = 'NOTE="one\nMULL_MODEL=quoted\n"\n';
  expect(withValues(text, { MULL_MODEL: "m" })).toBe(`${text}MULL_MODEL=m\n`);
});

test("any value is read back as written, beside its neighbours", async () => {
  const value = fc.string({ unit: fc.constantFrom(..."ab1 #$=\\n'\":é") });
  await fc.assert(
    fc.property(value, (key) => {
      const text = withValues("A=1\nOPENAI_API_KEY=old\nB=2\n", { OPENAI_API_KEY: key });
      expect(parse(text)).toEqual({ A: "1", OPENAI_API_KEY: key, B: "2" });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a file with a BOM and CRLF keeps its line endings, and becomes private", () => {
  const home = newHome();
  writeFileSync(home.envFile, "\ufeffMULL_MODEL=old\r\n# note\r\n", { mode: 0o644 });
  updateEnvFile(home.envFile, { MULL_MODEL: "new", OPENAI_API_KEY: "key" });
  expect(readFileSync(home.envFile, "utf8")).toBe("MULL_MODEL=new\r\n# note\r\nOPENAI_API_KEY=key\r\n");
  expect(statSync(home.envFile).mode & 0o777).toBe(0o600);
});

test("a linked file stays linked", () => {
  const home = newHome();
  writeFileSync(join(home.root, "secrets"), "");
  symlinkSync("secrets", home.envFile);
  updateEnvFile(home.envFile, { MULL_MODEL: "m" });
  expect(lstatSync(home.envFile).isSymbolicLink()).toBe(true);
  expect(loadSettings(home, {}).MULL_MODEL).toBe("m");
});
