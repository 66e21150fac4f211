import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseSkill } from "../../src/skills/parse.ts";

const CLEAN = "---\nname: tea\ndescription: Brew thé.\n---\nSteep.\n";
const judge = (text: string | Buffer) => parseSkill(Buffer.from(text), "tea");
const front = (yaml: string) => judge(`---\n${yaml}\n---\n`);

test.each([
  ["a byte-order mark", `\ufeff${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["CR", CLEAN.replaceAll("\n", "\r")],
  ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le")],
  ["Windows-1252", Buffer.from(CLEAN, "latin1")],
  ["capital and extra keys", "---\nName: tea\nDescription: Brew thé.\nversion: [1]\nmetadata: x\n---"],
])("a skill saved with %s loads like a clean one", (_, saved) => {
  expect(judge(saved)).toEqual(judge(CLEAN));
  expect(judge(saved)).toMatchObject({ name: "tea", description: "Brew thé.", warnings: [] });
});

test.each([
  "Plan meals. Note: vegetarian only",
  '"Quick" meals: for two',
  "[beta] Plan meals",
  "`tea` at: five",
])("the description %s is kept whole", (description) =>
  expect(front(`description: ${description}`)).toMatchObject({ description }),
);

test("odd names and long descriptions load with warnings", () => {
  expect(front(`name: Tea Time\ndescription: ${"x".repeat(2000)}`)).toMatchObject({
    name: "Tea Time",
    warnings: [
      expect.stringContaining("lowercase"),
      expect.stringContaining("folder"),
      expect.stringContaining("1024"),
    ],
  });
});

test.each([
  "requires:\n  bins: [jq]\n  env: TEA_KEY\nos: linux",
  'metadata: {"openclaw": {"requires": {"bins": ["jq"], "env": ["TEA_KEY"]}, "os": ["linux"]}}',
  "metadata:\n  {\n    // gating\n    openclaw: { requires: { bins: ['jq',], env: ['TEA_KEY'] }, os: ['linux'], },\n  }",
  `metadata:\n  openclaw: '{"requires": {"bins": ["jq"], "env": ["TEA_KEY"]}, "os": ["linux"]}'`,
])("requirements are read from %j", (yaml) => {
  expect(front(`description: Note: tea\n${yaml}`)).toMatchObject({
    requires: { bins: ["jq"], env: ["TEA_KEY"], os: ["linux"] },
  });
});

test("what cannot load says why", () => {
  expect(judge("# Tea")).toEqual({ problem: expect.stringContaining("front matter") });
  expect(front("name: tea")).toEqual({ problem: expect.stringContaining("no description") });
  expect(front("name: [tea\ndescription: x")).toEqual({ problem: expect.stringContaining("not valid YAML") });
});

test("any front matter gives a skill or a problem", async () => {
  const pieces = [
    "description:",
    "requires:",
    "metadata:",
    "openclaw:",
    " ",
    "\n",
    "{",
    "[",
    "]",
    '"',
    "*a",
    "x",
    "\t",
  ];
  await fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 12 }), (parts) => {
      const skill = front(parts.join(""));
      expect("problem" in skill ? skill.problem : skill.description).not.toBe("");
    }),
    { seed: 1, numRuns: 500 },
  );
});
