import * as fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { forProfile, parsePlaybook } from "../../src/playbooks/parse.ts";

const parse = (text: string) => parsePlaybook(Buffer.from(text), "playbook.yaml");
const withGate = (gate: string) =>
  `phases:\n  - name: One\n    instructions: Do it.\n    gates:\n      - ${gate}\n`;

test.each([
  ["fiel: a.md", /line 5: a gate has no fiel.*file, run, confirm/],
  ["file: ../a.md", /line 5: .*nothing above the space/],
  ["file:", /line 5: file is empty/],
  ["run: ! grep TODO a.md", /line 5: .*needs quotes/],
  ["run: [ -s a.md ]", /line 5: run must be text. Put it in quotes/],
  ["confirm: Is ticket #12 closed?", /line 5: confirm would end at its #/],
  ["confirm: Note: ready?", /line 5: .*quote a value/],
  ["file: a.md\n        run: true", /line 5: .*its own dash/],
  ["file: a.md\n  - name: one\n    instructions: Again.", /line 6: two phases are named/],
  ["file: a.md\n  - name: Two", /line 6: this phase needs `instructions:`/],
])("the gate %j is refused with its line and the fix", (gate, message) => {
  expect(() => parse(withGate(gate))).toThrow(message);
});

test("a byte-order mark, CRLF and capitals change nothing", () => {
  const clean = withGate("run: true");
  expect(parse(`\ufeff${clean.replace("gates", "Gates").replaceAll("\n", "\r\n")}`)).toEqual(parse(clean));
});

test("a profile adds its phases and gates, and a misspelt one is refused", () => {
  const phases = parse(
    `${withGate("{ confirm: Safe?, profiles: Plant }")}  - { name: Two, instructions: More., profiles: [plant] }`,
  );
  expect(forProfile(phases, "standard").map(({ gates }) => gates.length)).toEqual([0]);
  expect(forProfile(phases, "plant").map(({ gates }) => gates.length)).toEqual([1, 0]);
  expect(() => forProfile(phases, "plnt")).toThrow("Choose from: standard, plant");
});

test("any command that YAML can hold arrives as it was written", async () => {
  await fc.assert(
    fc.property(fc.string({ minLength: 1 }), (run) => {
      fc.pre(run.trim() !== "");
      const [phase] = parse(
        stringify({ phases: [{ name: "One", instructions: "Do it.", gates: [{ run }] }] }),
      );
      expect(phase?.gates[0]?.value).toBe(run.trim());
    }),
    { seed: 1 },
  );
});
