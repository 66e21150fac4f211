import * as fc from "fast-check";
import { expect, test } from "vitest";
import { scrubber } from "../../../src/cli/eval/scrub.ts";
import { checkSchema, faultIn } from "../../../src/evolution/trials/check.ts";

const check = (fields: object) => checkSchema.parse({ request: "report", ...fields });

test.each([
  [{ contains: ["blockers: legal"] }, undefined],
  [{ contains: ["Risks"] }, "the answer lacks “Risks”"],
  [{ lacks: ["SEARCH"] }, "the answer has “SEARCH”"],
  [{ lacks: ["**"] }, "the answer has “**”"],
  [{ order: ["Done", "Blockers"] }, undefined],
  [{ order: ["Blockers", "Done"] }, "the answer has “Done” before “Blockers”"],
  [{ order: ["Done", "Next"] }, "the answer lacks “Next”"],
])("%j gives %s", (fields, fault) => {
  expect(faultIn("**Done:** search\r\n**Blockers:**  legal", check(fields))).toBe(fault);
});

test("a check that any answer would pass is refused", () => {
  expect(() => check({ contains: [" "], judge: "" })).toThrow("give contains");
});

test("an order holds exactly when the phrases stand in it", async () => {
  const words = ["alpha", "beta", "γάμμα", "结论"];
  await fc.assert(
    fc.property(fc.shuffledSubarray(words, { minLength: 4 }), (order) => {
      expect(faultIn(words.join(" "), check({ order })) === undefined).toBe(order.join() === words.join());
    }),
    { seed: 1 },
  );
});

test("the scrub replaces addresses, numbers, links and known names, and leaves other words", () => {
  const scrub = scrubber(["Ana Øst", "小明"]);
  expect(scrub("ANA øst ate 2 bananas at 12 Mill Lane, +47 (55) 501-234")).toBe(
    "NAME NAME ate 2 bananas at ADDRESS, +00 (00) 000-000",
  );
  expect(scrub("我是小明 a.b@firm.test https://firm.test/x?y=1 @ana_o")).toBe(
    "我是NAME someone@example.com https://example.com/link @someone",
  );
});
