import { DAY } from "../../base/time.ts";

/** From its first to its last day, in days since 1970. */
export interface Period {
  first: number;
  last: number;
}

export function dayOf(at: number): number {
  return Math.floor(at / DAY);
}

const MONTHS = "january february march april may june july august september october november december".split(
  " ",
);
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const COUNTS = "one two three four five six seven eight nine ten".split(" ");
const UNIT_DAYS: Record<string, number> = { day: 1, week: 7, weekend: 7, month: 30, year: 365 };

const MONTH = `(?<month>${MONTHS.map((name) => `${name.slice(0, 3)}(?:${name.slice(3)})?`).join("|")})`;
const DAY_OF_MONTH = "(?<day>[0-3]?\\d)(?:st|nd|rd|th)?";
const YEAR = "(?<year>(?:19|20)\\d\\d)";
/** The most exact first. A month or a year alone needs a preposition, since "may" and 2000 are also other things. */
const DATES = [
  `\\b${YEAR}[-/年](?<month>[01]?\\d)(?!\\d)(?:[-/月](?<day>[0-3]?\\d))?`,
  `\\b${DAY_OF_MONTH} (?:of )?${MONTH}\\b(?:,? ?${YEAR})?`,
  `\\b${MONTH} ${DAY_OF_MONTH}\\b(?:,? ?${YEAR})?`,
  `\\b${MONTH},? (?:of )?${YEAR}\\b`,
  `\\b(?:in|of|during|since|last|early|late|mid)[ -]${MONTH}\\b`,
  `\\b(?:in|of|during) ${YEAR}\\b`,
].map((pattern) => new RegExp(pattern, "i"));

const RELATIVE = new RegExp(
  `\\b(?:(?<near>yesterday|last night|today|tonight|this morning|tomorrow)|(?<way>last|past|this|next) (?<unit>weekend|week|month|year|${WEEKDAYS.join("|")})|(?<count>\\d{1,2}|an?|few|couple(?: of)?|${COUNTS.join("|")}) (?<units>day|week|month|year)s? ago)\\b`,
  "i",
);

/** The days that words such as "yesterday" or "two weeks ago" mean on the day they are said. */
export function relativePeriod(text: string, today: number): Period | undefined {
  const groups = RELATIVE.exec(text.toLowerCase())?.groups;
  if (!groups) return undefined;
  const { near, way, unit = "", count = "", units = "" } = groups;
  const around = (offset: number, reach = 0): Period => ({
    first: today + offset - reach,
    last: today + offset + reach,
  });
  if (near) return around(near === "tomorrow" ? 1 : /^(yesterday|last)/.test(near) ? -1 : 0);
  const direction = way === "next" ? 1 : way === "this" ? 0 : -1;
  if (WEEKDAYS.includes(unit)) {
    const ahead = (WEEKDAYS.indexOf(unit) - new Date(today * DAY).getUTCDay() + 7) % 7;
    return around(direction < 0 ? ahead - 7 : ahead || 7 * direction);
  }
  const days = UNIT_DAYS[unit || units] ?? 1;
  if (way) return around(direction * days, Math.ceil(days * 0.75));
  const number = Number(count) || COUNTS.indexOf(count) + 1 || (count.startsWith("a") ? 1 : 3);
  return around(-number * days, Math.ceil(days / 2));
}

/** The first date, month or year that a text names, and the text without it. With no year it is the latest so far. */
export function namedPeriod(text: string, today: number): { period: Period; rest: string } | undefined {
  for (const pattern of DATES) {
    const groups = pattern.exec(text)?.groups;
    if (!groups) continue;
    const name = groups.month?.toLowerCase();
    const month =
      name === undefined
        ? undefined
        : (Number(name) || MONTHS.findIndex((it) => it.startsWith(name)) + 1) - 1;
    const day = Number(groups.day);
    const inYear = (year: number): Period => ({
      first: dayOf(Date.UTC(year, month ?? 0, day || 1)),
      last: dayOf(day ? Date.UTC(year, month ?? 0, day) : Date.UTC(year, (month ?? 11) + 1, 0)),
    });
    const year = Number(groups.year) || new Date(today * DAY).getUTCFullYear();
    const period = groups.year || inYear(year).first <= today ? inYear(year) : inYear(year - 1);
    return { period, rest: text.replace(pattern, " ") };
  }
  return undefined;
}

/** Whether a text says when something happened or how long it took. */
export function tellsTime(text: string): boolean {
  return (
    RELATIVE.test(text) ||
    /\b(ago|since|recently|(day|week|month|year)s|(mon|tues|wednes|thurs|fri|satur|sun)day|(19|20)\d\d)\b/i.test(
      text,
    )
  );
}
