import { findHome } from "../../base/home.ts";
import { wallClock } from "../../base/time.ts";
import { printable } from "../../channels/terminal/format.ts";
import {
  followLog,
  LOG_LEVELS,
  type LogEntry,
  type LogFilter,
  logFile,
  readLog,
} from "../../operating/logs.ts";
import { type Output, wholeNumber } from "../output.ts";

interface Options extends Output, LogFilter {
  lines: string;
  follow?: boolean;
}

function asText({ level, time, msg, pid: _, ...fields }: LogEntry): string {
  const name = Object.entries(LOG_LEVELS).find(([, number]) => number === level)?.[0] ?? String(level);
  const details = Object.entries(fields).map(
    ([key, value]) => `${key}=${JSON.stringify(key === "err" ? Object(value).message : value)}`,
  );
  const clock = wallClock(time, undefined).toISOString().slice(0, 19).replace("T", " ");
  return printable([clock, name.padEnd(5), msg, ...details].join(" "));
}

export async function logs(options: Options): Promise<void> {
  const home = findHome();
  const limit = wholeNumber(options.lines, "--lines", 100_000);
  // Such as `head`, which has read enough.
  process.stdout.on("error", () => process.exit());
  const print = (entry: LogEntry): void => console.log(options.json ? JSON.stringify(entry) : asText(entry));
  const printed = new Set<string>();
  async function printLatest(): Promise<void> {
    for (const entry of await readLog(home, { ...options, limit })) {
      printed.add(JSON.stringify(entry));
      print(entry);
    }
  }
  if (!options.follow) {
    await printLatest();
    if (printed.size === 0) console.error(`Nothing in ${logFile(home)} matches.`);
    return;
  }
  // A line that is written while the latest are read comes both ways.
  for await (const entry of followLog(home, options, printLatest))
    if (!printed.delete(JSON.stringify(entry))) print(entry);
}
