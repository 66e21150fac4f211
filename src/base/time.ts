export const SECOND = 1000;
export const MINUTE: number = 60 * SECOND;
export const HOUR: number = 60 * MINUTE;
export const DAY: number = 24 * HOUR;

/** The wait after the given number of failures in a row. */
export function backOff(failures: number, first: number, longest: number): number {
  return Math.min(first * 2 ** (failures - 1), longest);
}

/** How far the clocks of a zone, or of the host, are ahead of UTC. A fixed zone is written `UTC+05:30`. */
export function offsetAt(at: number, timeZone: string | undefined): number {
  // Temporal takes a host with a TZ such as JST-9 for UTC, and costs a megabyte on first use.
  if (!timeZone) return 0 - new Date(at).getTimezoneOffset() * MINUTE;
  const instant = new Date(at).toTemporalInstant();
  let offset: number;
  try {
    offset = instant.toZonedDateTimeISO(timeZone.replace(/^UTC(?=[+-])/, "")).offsetNanoseconds / 1e6;
  } catch {
    // MULL_TIMEZONE may hold a name that only Intl knows, such as JST.
    offset = Date.parse(`${instant.toLocaleString("sv", { timeZone })}Z`) - at;
  }
  return Math.round(offset / MINUTE) * MINUTE;
}

/** The wall clock in a zone, as a Date whose UTC fields are to be read. */
export function wallClock(at: number, timeZone: string | undefined): Date {
  return new Date(at + offsetAt(at, timeZone));
}

/** The first moment at which a zone's clocks show `wall`, or jump over it. */
export function momentOf(wall: number, timeZone: string | undefined): number {
  const candidates = [wall - DAY, wall + DAY].map((near) => wall - offsetAt(near, timeZone));
  const shown = (at: number): number => at + offsetAt(at, timeZone);
  const exact = candidates.filter((at) => shown(at) === wall);
  if (exact.length > 0) return Math.min(...exact);
  // Clocks change on a whole minute. Temporal would put a skipped 02:30 at 03:30, and not at 03:00.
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
