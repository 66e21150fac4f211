import { strict } from "chrono-node/en";
import { SECOND } from "../../base/time.ts";

const ISO =
  /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/i;
const YEAR_LAST = /(?<![\d./-])(\d\d?)[./-](\d\d?)[./-](\d{4})\b/;
/** As seconds these are 1973 and the year 5138, and the second is 1973 as milliseconds. */
const FEWEST_SECONDS = 1e8;
const MOST_SECONDS = 1e11;

/** Milliseconds since 1970, or nothing unless the spelling has one meaning. With no zone, a time is local. */
export function parseMoment(spelling: string): number | undefined {
  const text = spelling.replace(/\s+/g, " ").trim();
  const at = /^\d+(\.\d+)?$/.test(text) ? fromEpoch(Number(text)) : (fromIso(text) ?? fromWords(text));
  return Number.isFinite(at) ? at : undefined;
}

function fromEpoch(count: number): number | undefined {
  if (count < FEWEST_SECONDS || count >= MOST_SECONDS * SECOND) return undefined;
  return Math.round(count < MOST_SECONDS ? count * SECOND : count);
}

function fromIso(text: string): number | undefined {
  const match = ISO.exec(text);
  if (!match) return undefined;
  const [, year, month = "", day = "", hour = "0", minute = "00", second = "00", part = "0", zone] = match;
  const date = `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`;
  // Date.parse would take 30 February for a day in March.
  if (new Date(date).getUTCDate() !== Number(day)) return Number.NaN;
  const offset = zone?.replace(/^(z|utc)$/i, "Z").replace(/^[+-]\d\d$/, "$&:00") ?? "";
  return Date.parse(`${date}T${hour.padStart(2, "0")}:${minute}:${second}.${part}${offset}`);
}

function fromWords(text: string): number | undefined {
  const [, first, second] = YEAR_LAST.exec(text)?.map(Number) ?? [];
  if (first && second && first !== second && Math.max(first, second) <= 12) return undefined;
  if (text.length > 80 || !/\d{4}/.test(text)) return undefined;
  const [found] = strict.parse(text);
  const isWhole = found?.text === text && !found.end && found.start.isCertain("day");
  if (!isWhole || !found.start.isCertain("year")) return undefined;
  const date = found.start.date();
  // chrono puts a bare date at noon, and ISO at its start.
  return found.start.isCertain("hour") ? date.getTime() : date.setHours(0);
}
