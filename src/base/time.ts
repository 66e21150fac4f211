export const SECOND = 1000;
export const MINUTE: number = 60 * SECOND;
export const HOUR: number = 60 * MINUTE;
export const DAY: number = 24 * HOUR;

/** The wait after the given number of failures in a row. */
export function backOff(failures: number, first: number, longest: number): number {
  return Math.min(first * 2 ** (failures - 1), longest);
}

const formats = new Map<string, Intl.DateTimeFormat>();

/** The wall clock in a zone, or the host's, as a Date whose UTC fields are to be read. */
export function wallClock(at: number, timeZone: string | undefined): Date {
  // Intl loads megabytes of data on first use, which the host's own zone does not need.
  if (!timeZone) return new Date(at - new Date(at).getTimezoneOffset() * MINUTE);
  // Node 20's Intl takes no offset as a zone.
  const [, sign, hours, minutes] = /^UTC([+-])(\d\d):(\d\d)$/.exec(timeZone) ?? [];
  if (sign) return new Date(at + Number(`${sign}1`) * (Number(hours) * HOUR + Number(minutes) * MINUTE));
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
  formats.set(timeZone, format);
  return new Date(`${format.format(at).replace(" ", "T")}Z`);
}

/** How far a zone's clocks are ahead of UTC. */
export function offsetAt(at: number, timeZone: string | undefined): number {
  return Math.round((wallClock(at, timeZone).getTime() - at) / MINUTE) * MINUTE;
}

/** The first moment at which a zone's clocks show `wall`, or jump over it. */
export function momentOf(wall: number, timeZone: string | undefined): number {
  const candidates = [wall - DAY, wall + DAY].map((near) => wall - offsetAt(near, timeZone));
  const shown = (at: number): number => at + offsetAt(at, timeZone);
  const exact = candidates.filter((at) => shown(at) === wall);
  if (exact.length > 0) return Math.min(...exact);
  // Clocks change on a whole minute.
  let at = Math.floor(Math.min(...candidates) / MINUTE) * MINUTE;
  while (shown(at) < wall) at += MINUTE;
  return at;
}

/** Such as `2027-01-10`. */
export function localDate(at: number, timeZone: string | undefined): string {
  return wallClock(at, timeZone).toISOString().slice(0, 10);
}

/** Such as `Sun 2027-01-10 18:00 (UTC+09:00)`. */
export function localTime(at: number, timeZone: string | undefined): string {
  const clock = wallClock(at, timeZone);
  const offset = Math.round((clock.getTime() - at) / MINUTE);
  const hours = new Date(Math.abs(offset) * MINUTE).toISOString().slice(11, 16);
  const zone = offset === 0 ? "UTC" : `UTC${offset < 0 ? "-" : "+"}${hours}`;
  return `${clock.toUTCString().slice(0, 3)} ${clock.toISOString().slice(0, 16).replace("T", " ")} (${zone})`;
}
