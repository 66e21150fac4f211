import { on, once } from "node:events";
import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { hasCode } from "../base/errors.ts";
import type { Home } from "../base/home.ts";
import { FileLocks } from "../store/locks.ts";

export const LOG_LEVELS = { debug: 20, info: 30, warn: 40, error: 50, fatal: 60 } as const;
export type LogLevel = keyof typeof LOG_LEVELS;

const entrySchema = z.looseObject({ level: z.number(), time: z.number(), msg: z.string().default("") });

/** A line as pino wrote it. */
export type LogEntry = z.output<typeof entrySchema>;

export interface LogFilter {
  /** This level and worse. */
  level?: LogLevel;
  run?: string;
}

const CHUNK_BYTES = 64 * 1024;

export function logFile(home: Home): string {
  return join(home.logs, "mull.log");
}

/** Several commands share the file, so each line finds it by name: none keeps writing to a rotated one. */
export function appendToLog(home: Home, line: string, maxBytes: number): void {
  const file = logFile(home);
  appendFileSync(file, line, { mode: 0o600 });
  const isFull = (): boolean => (statSync(file, { throwIfNoEntry: false })?.size ?? 0) > maxBytes;
  if (!isFull()) return;
  // Without the lock, a second process could move the new, almost empty file over the full one.
  new FileLocks(home.logs)
    .tryAcquire(".rotation")
    .then((release) => {
      if (!release) return;
      using _ = { [Symbol.dispose]: release };
      if (isFull()) renameSync(file, `${file}.1`);
    })
    // The next line tries again.
    .catch(() => {});
}

/** The last `limit` entries that match, oldest first. It reads from the end, and no further than it must. */
export async function readLog(
  home: Home,
  { limit, ...filter }: LogFilter & { limit: number },
): Promise<LogEntry[]> {
  const entries: LogEntry[] = [];
  for (const file of [logFile(home), `${logFile(home)}.1`]) {
    for await (const line of linesFromEnd(file)) {
      if (entries.length >= limit) break;
      entries.push(...matching(line, filter));
    }
  }
  return entries.reverse();
}

/** Entries as they are written, across rotations. `onReady` runs once nothing later can be missed. */
export async function* followLog(
  home: Home,
  filter: LogFilter,
  onReady: () => Promise<void>,
): AsyncGenerator<LogEntry> {
  const { watch } = await import("chokidar");
  mkdirSync(home.logs, { recursive: true, mode: 0o700 });
  const watcher = watch(home.logs, { ignoreInitial: true });
  await using _ = { [Symbol.asyncDispose]: () => watcher.close() };
  // Its other events are throttled, which would leave the last line of a burst unseen.
  const events = on(watcher, "raw");
  await once(watcher, "ready");
  let handle = await openIfThere(logFile(home));
  let position = (await handle?.stat())?.size ?? 0;
  await onReady();
  for (;;) {
    const current = statSync(logFile(home), { throwIfNoEntry: false });
    const held = await handle?.stat();
    if (handle && held) {
      if (held.size < position) position = 0;
      const bytes = await bytesOf(handle, position, held.size);
      const whole = bytes.lastIndexOf("\n") + 1;
      position += whole;
      for (const line of bytes.toString("utf8", 0, whole).split("\n")) yield* matching(line, filter);
    }
    if (current && current.ino !== held?.ino) {
      await handle?.close();
      handle = await openIfThere(logFile(home));
      position = 0;
    } else await events.next();
  }
}

function matching(line: string, { level = "debug", run }: LogFilter): LogEntry[] {
  if (run && !line.includes(run)) return [];
  try {
    const entry = entrySchema.parse(JSON.parse(line));
    return entry.level >= LOG_LEVELS[level] && (!run || entry.run === run) ? [entry] : [];
  } catch {
    // A full disk may have cut a line short.
    return [];
  }
}

async function* linesFromEnd(file: string): AsyncGenerator<string> {
  await using handle = await openIfThere(file);
  if (!handle) return;
  let rest = Buffer.alloc(0);
  for (let end = (await handle.stat()).size; end > 0; end -= CHUNK_BYTES) {
    const start = Math.max(0, end - CHUNK_BYTES);
    const bytes = Buffer.concat([await bytesOf(handle, start, end), rest]);
    const firstWhole = start === 0 ? 0 : bytes.indexOf("\n") + 1 || bytes.length;
    rest = bytes.subarray(0, firstWhole);
    yield* bytes.toString("utf8", firstWhole).split("\n").filter(Boolean).reverse();
  }
}

async function bytesOf(handle: FileHandle, start: number, end: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(end - start), 0, end - start, start);
  return buffer.subarray(0, bytesRead);
}

function openIfThere(file: string): Promise<FileHandle | undefined> {
  return open(file).catch((error: unknown) => {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  });
}
