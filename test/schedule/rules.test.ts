import * as fc from "fast-check";
import { expect, test } from "vitest";
import { DAY, HOUR, localDate, localTime, MINUTE } from "../../src/base/time.ts";
import { nextTime, parseRule, type When } from "../../src/schedule/rules.ts";
import { parseZone } from "../../src/schedule/zones.ts";

async function times(when: When, now: string, zone: string, count = 1) {
  let at = Date.parse(now);
  const rule = await parseRule(when, at, zone, 5 * MINUTE);
  const found = [];
  while (found.length < count) {
    at = (await nextTime(rule, at, zone))!;
    found.push(`${new Date(at).toISOString().slice(5, 16)}`);
  }
  return found;
}

test.each([
  ["18:00", "01-10T09:00"],
  ["at 9am", "01-11T00:00"],
  ["tonight at midnight", "01-10T15:00"],
  ["midnight tonight", "01-10T15:00"],
  ["sunday 9am", "01-17T00:00"],
  ["2027-01-10T18:00", "01-10T09:00"],
  ["2027-01-10 18:00", "01-10T09:00"],
  ["2027-01-10T18:00:00Z", "01-10T18:00"],
  ["2027-01-10T18:00+01:00", "01-10T17:00"],
  ["in 20 minutes", "01-10T01:20"],
  ["on Friday at 5pm", "01-15T08:00"],
])("%s is read in the person's zone", async (at, expected) => {
  expect(await times({ at }, "2027-01-10T01:00Z", "Asia/Tokyo")).toEqual([expected]);
});

test.each([
  [{ cron: "0 9 * * *" }, "2027-03-13T00:00Z", ["03-13T14:00", "03-14T13:00"]],
  [{ cron: "30 2 * * *" }, "2027-03-13T12:00Z", ["03-14T07:00", "03-15T06:30"]],
  [{ cron: "30 1 * * *" }, "2027-11-06T12:00Z", ["11-07T05:30", "11-08T06:30"]],
  [{ cron: "30 1 * * *" }, "2027-11-07T06:10Z", ["11-08T06:30"]],
  [{ every: "1 day", at: "9am" }, "2027-03-13T12:00Z", ["03-13T14:00", "03-14T13:00"]],
  [{ every: "1h30m" }, "2027-03-14T06:00Z", ["03-14T07:30", "03-14T09:00"]],
  [{ at: "tomorrow 9am" }, "2027-03-13T20:00Z", ["03-14T13:00"]],
  [{ at: "in 24 hours" }, "2027-03-13T20:00Z", ["03-14T20:00"]],
])("%j is right across a clock change from %s", async (when, now, expected) => {
  expect(await times(when, now, "America/New_York", expected.length)).toEqual(expected);
});

test.each([
  [{ at: "2027-01-09T09:00" }, "in the past"],
  [{ at: "yesterday 9am" }, "in the past"],
  [{ at: "2027-02-30T09:00" }, "not a date"],
  [{ at: "February 30 9am" }, "not a date"],
  [{ at: "tomorrow at 25:00" }, "not a date"],
  [{ cron: "0 9 30 2 *" }, "never comes"],
  [{ cron: "61 9 * * *" }, "five fields"],
  [{ cron: "0,1 9 * * *" }, "too often"],
  [{ every: "1m" }, "once every 5 minutes"],
  [{ every: "1 month" }, "use cron"],
  [{ every: "monday" }, "use cron"],
  [{ at: "18:00", cron: "0 9 * * *" }, "one of"],
  [{}, "one of"],
])("%j is refused", async (when, reason) => {
  await expect(times(when, "2027-01-10T01:00Z", "UTC")).rejects.toThrow(reason);
});

test("a daily time comes once on every day in every zone, wherever the search starts", async () => {
  const zones = fc.oneof(
    fc.constantFrom(
      "America/New_York",
      "Europe/Berlin",
      "Australia/Lord_Howe",
      "America/Santiago",
      "UTC-03:30",
    ),
    fc.constantFrom(...Intl.supportedValuesOf("timeZone")),
  );
  const starts = fc.constantFrom("03-10", "03-24", "03-31", "09-01", "09-29", "10-27", "11-03");
  const check = fc.property(zones, starts, fc.nat(4), fc.nat(59), async (zone, start, hour, minute) => {
    const rule = { kind: "cron", pattern: `${minute} ${hour} * * *` } as const;
    const clock = `0${hour}:${String(minute).padStart(2, "0")}`;
    let at = (await nextTime(rule, Date.parse(`2027-${start}`), zone))!;
    for (let day = 0; day < 8; day++) {
      const next = (await nextTime(rule, at, zone))!;
      expect(Date.parse(localDate(next, zone)) - Date.parse(localDate(at, zone))).toBe(DAY);
      const hasJumped = localTime(next, zone).slice(21) !== localTime(next - MINUTE, zone).slice(21);
      if (!hasJumped) expect(localTime(next, zone)).toContain(` ${clock} `);
      for (const from of [at + HOUR / 2, at + HOUR, next - 1])
        expect(await nextTime(rule, from, zone)).toBe(next);
      at = next;
    }
  });
  await fc.assert(check, { seed: 1, numRuns: 150 });
});

test.each([
  ["asia/TOKYO", "Asia/Tokyo"],
  ["new york", "America/New_York"],
  ["São Paulo", "America/Sao_Paulo"],
  ["Mumbai", "Asia/Kolkata"],
  ["us/pacific", "America/Los_Angeles"],
  ["+5:30", "UTC+05:30"],
  ["gmt-3", "UTC-03:00"],
  ["utc", "UTC"],
])("%s names the zone %s", (typed, zone) => expect(parseZone(typed)).toBe(zone));

test.each([
  ["ist", "Asia/Kolkata, Asia/Jerusalem or Europe/Dublin"],
  ["CEST", "does not say when"],
  ["+15", "between"],
  ["Atlantis", "don't know"],
])("%s names no zone", (typed, reason) => expect(() => parseZone(typed)).toThrow(reason));

test.each([
  ["UTC+05:30", "Sun 2027-01-10 06:30 (UTC+05:30)"],
  ["UTC-00:30", "Sun 2027-01-10 00:30 (UTC-00:30)"],
  ["UTC", "Sun 2027-01-10 01:00 (UTC)"],
  ["europe/berlin", "Sun 2027-01-10 02:00 (UTC+01:00)"],
  ["JST", "Sun 2027-01-10 10:00 (UTC+09:00)"],
  ["PST", "Sat 2027-01-09 17:00 (UTC-08:00)"],
])("the clock in %s reads %s", (zone, expected) => {
  expect(localTime(Date.parse("2027-01-10T01:00:00.900Z"), zone)).toBe(expected);
});
