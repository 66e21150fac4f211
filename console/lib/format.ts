const formatter = (options: Intl.DateTimeFormatOptions): ((at: number) => string) =>
  new Intl.DateTimeFormat(undefined, options).format;

export const clock = formatter({ timeStyle: "short" });
export const moment = formatter({ dateStyle: "medium", timeStyle: "short" });
export const exactMoment = formatter({
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});
export const shortDate = formatter({ month: "short", day: "numeric", timeZone: "UTC" });
const fullDate = formatter({ dateStyle: "full" });

export const count = new Intl.NumberFormat().format;
export const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 })
  .format;

export const share = (part: number, whole: number): string =>
  whole === 0 ? "–" : `${Math.round((part / whole) * 100)}%`;

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const duration = (ms: number): string => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

export function dayName(at: number): string {
  const today = new Date();
  const name = fullDate(at);
  if (name === fullDate(today.getTime())) return "Today";
  return name === fullDate(today.setDate(today.getDate() - 1)) ? "Yesterday" : name;
}

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;
const relativeFormat = new Intl.RelativeTimeFormat("en");

export function relative(at: number): string {
  const distance = at - Date.now();
  const unit = UNITS.find(([, ms]) => Math.abs(distance) >= ms);
  if (!unit) return distance > 0 ? "in under a minute" : "just now";
  return relativeFormat.format(Math.round(distance / unit[1]), unit[0]);
}

export function grouped<Item>(items: Item[], keyOf: (item: Item) => string): [string, Item[]][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(item);
  }
  return [...groups];
}
