import { mkdirSync } from "node:fs";
import { styleText } from "node:util";
import { MB } from "../base/bytes.ts";
import { hasCode, messageOf, UserError } from "../base/errors.ts";
import type { Home } from "../base/home.ts";
import { createLog, type Log } from "../base/log.ts";
import { onSettingsChange, type Settings, secretsIn } from "../base/settings.ts";
import { appendToLog, LOG_LEVELS, logFile } from "../operating/logs.ts";

type Sink = (line: string) => void;

function fileSink(home: Home, settings: Settings): Sink {
  const append: Sink = (line) => appendToLog(home, line, settings.MULL_MAX_LOG_MB * MB);
  try {
    mkdirSync(home.logs, { recursive: true, mode: 0o700 });
    append("");
  } catch (error) {
    throw new UserError(
      `Cannot write to ${home.root} (${messageOf(error)}). Set MULL_HOME to another folder.`,
    );
  }
  return (line) => {
    try {
      append(line);
    } catch {
      // A full disk must not turn a log line into a crash.
    }
  };
}

/** A warning or an error as one line for a person, and nothing for anything milder. */
export function readable(line: string): string {
  const { level, time, msg, err } = JSON.parse(line);
  if (level < LOG_LEVELS.warn) return "";
  const paint = (colour: "red" | "yellow", text: string): string =>
    styleText(colour, text, { stream: process.stderr });
  const label = level < LOG_LEVELS.error ? paint("yellow", "warning") : paint("red", "error");
  const text = [...new Set([msg, err?.message])].filter(Boolean).join(": ");
  return `${new Date(time).toTimeString().slice(0, 8)} ${label} ${text}\n`;
}

/** Logs to the home's file, and with `stderr` there too: JSON for a service manager, warnings for a person. */
export function openLog(home: Home, settings: Settings, { stderr = false } = {}): Log {
  const toFile = fileSink(home, settings);
  const secrets = secretsIn(settings);
  const log = createLog(settings.MULL_LOG_LEVEL, secrets, {
    write(line) {
      toFile(line);
      if (stderr) process.stderr.write(process.stderr.isTTY ? readable(line) : line);
    },
  });
  onSettingsChange(settings, () => {
    log.level = settings.MULL_LOG_LEVEL;
    // A replaced secret stays on the list, since a request in flight may still fail with it.
    secrets.push(...secretsIn(settings).filter((secret) => !secrets.includes(secret)));
    secrets.sort((one, other) => other.length - one.length);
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
