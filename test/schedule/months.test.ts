import { expect, test } from "vitest";
import { localDate } from "../../src/base/time.ts";
import { parseRule } from "../../src/schedule/rules.ts";

test.each([
  ["2027-01-31", "in 1 month", "2027-02-28"],
  ["2027-01-29", "in a month at 9am", "2027-02-28"],
  ["2028-01-31", "next month", "2028-02-29"],
  ["2027-01-31", "in 2 months", "2027-03-31"],
  ["2027-01-31", "3 months from now", "2027-04-30"],
  ["2027-01-31", "in 1 month 2 days", "2027-03-02"],
  ["2028-02-29", "in 1 year", "2029-02-28"],
  ["2027-01-15", "in 1 month", "2027-02-15"],
  ["2027-01-31", "in 31 days", "2027-03-03"],
])("on %s, %s is %s", async (today, at, expected) => {
  const rule = await parseRule({ at }, Date.parse(`${today}T07:00+09:00`), "Asia/Tokyo", 0);
  expect(rule.kind === "once" && localDate(rule.at, "Asia/Tokyo")).toBe(expected);
});
