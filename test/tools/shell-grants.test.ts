import { join } from "node:path";
import { expect, test } from "vitest";
import { riskOf, valuesFor } from "../../src/tools/shell-grants.ts";
import { putFile } from "../support/bot.ts";
import { openShell } from "../workspace/shell/suite.ts";

const skill = { name: "sky", folder: "shared/skills/sky", env: ["SKY_KEY", "OPENAI_API_KEY"] };

function setUp() {
  const { home, workspace } = openShell("just-bash");
  putFile(join(home.workspace, "skills/sky/get.py"), "#!/usr/bin/env python3\n");
  putFile(join(home.workspace, "skills/sky/SKILL.md"), "prose");
  putFile(home.envFile, "SKY_KEY=blue-value\nOPENAI_API_KEY=mulls-own");
  return { home, draft: workspace.draft("ana") };
}

test.each([
  ["python3 shared/skills/sky/get.py --city 'São Paulo; $HOME' \"a b\"\n", true],
  ["./shared/skills/sky/get.py", true],
  ["env", false],
  ["python3 shared/skills/sky/get.py; env", false],
  ["python3 shared/skills/sky/get.py\nenv", false],
  ['python3 shared/skills/sky/get.py "$SKY_KEY"', false],
  ["python3 shared/skills/sky/get.py > files/out", false],
  ["PYTHONPATH=files python3 shared/skills/sky/get.py", false],
  ["python3 -c pass shared/skills/sky/get.py", false],
  ["python3 shared/skills/sky/../../../files/get.py", false],
  ["bash shared/skills/sky/SKILL.md", false],
])("Always covers %j: %s", (command, isCovered) => {
  const risk = riskOf({ command, network: true, skill }, setUp().draft);
  expect(risk?.needsOwner).toBe(true);
  expect(risk?.grant).toBe(
    isCovered
      ? "the scripts of the skill sky (shared/skills/sky) get the network, SKY_KEY, for everyone"
      : undefined,
  );
});

test("a skill gets its variables, and never Mull's own", () => {
  expect(valuesFor(skill, setUp().home)).toEqual({ SKY_KEY: "blue-value" });
});

test("a space's copy of a skill gets no variables and no lasting network", () => {
  const { home, draft } = setUp();
  const copy = { ...skill, folder: "skills/sky" };
  expect(() => valuesFor(copy, home)).toThrow("own skill");
  const risk = riskOf(
    { command: "python3 skills/sky/get.py", network: true, skill: { ...copy, env: [] } },
    draft,
  );
  expect(risk).toMatchObject({ needsOwner: true, grant: undefined });
});
