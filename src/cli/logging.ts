import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { styleText } from "node:util";
import { hasCode, messageOf, UserError } from "../base/errors.ts";
import type { Home } from "../base/home.ts";
import { createLog, type Log } from "../base/log.ts";
import { type Settings, secretsIn } from "../base/settings.ts";

const MAX_LOG_BYTES = 10 * 2 ** 20;
const LEVEL = { warn: 40, error: 50 };

type Sink = (line: string) => void;

export function logFile(home: Home): string {
  return join(home.logs, "mull.log");
}

function fileSink(home: Home): Sink {
  const file = logFile(home);
  const append = (line: string): void => appendFileSync(file, line, { mode: 0o600 });
  try {
    mkdirSync(home.logs, { recursive: true, mode: 0o700 });
    append("");
  } catch (error) {
    throw new UserError(
      `Cannot write to ${home.root} (${messageOf(error)}). Set MULL_HOME to another folder.`,
    );
  }
  // Several commands share the file, so each line finds it by name: none keeps writing to a rotated one.
  return (line) => {
    try {
      append(line);
      if (statSync(file).size > MAX_LOG_BYTES) renameSync(file, `${file}.1`);
    } catch {
      // A full disk must not turn a log line into a crash.
    }
  };
}

/** A warning or an error as one line for a person, and nothing for anything milder. */
export function readable(line: string): string {
  const { level, time, msg, err } = JSON.parse(line);
  if (level < LEVEL.warn) return "";
  const paint = (colour: "red" | "yellow", text: string): string =>
    styleText(colour, text, { stream: process.stderr });
  const label = level < LEVEL.error ? paint("yellow", "warning") : paint("red", "error");
  const text = [...new Set([msg, err?.message])].filter(Boolean).join(": ");
  return `${new Date(time).toTimeString().slice(0, 8)} ${label} ${text}\n`;
}

/** Logs to the home's file, and with `stderr` there too: JSON for a service manager, warnings for a person. */
export function openLog(home: Home, settings: Settings, { stderr = false } = {}): Log {
  const toFile = fileSink(home);
  const log = createLog(settings.MULL_LOG_LEVEL, secretsIn(settings), {
    write(line) {
      toFile(line);
      if (stderr) process.stderr.write(process.stderr.isTTY ? readable(line) : line);
    },
  });
  // Node's own report of a crash would print the error's properties, secrets included.
  process.on("uncaughtException", (err) => {
    if (hasCode(err, "EPIPE") && !process.stdout.writable) process.exit(1);
    log.fatal({ err }, "crashed");
    console.error(`Mull stopped on an unexpected error. The details are in ${logFile(home)}.`);
    process.exit(1);
  });
  return log;
}
