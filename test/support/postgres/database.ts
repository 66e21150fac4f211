import { randomBytes } from "node:crypto";
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import Database from "better-sqlite3";
import { inject, onTestFinished } from "vitest";
import type { Home } from "../../../src/base/home.ts";

// The one place that chooses a test's database: PostgreSQL under this folder's config, and otherwise SQLite.

declare module "vitest" {
  interface ProvidedContext {
    postgres?: string;
  }
}

const server = inject("postgres");
const urls = new Map<string, string>();

/** The settings that give a home its database. */
export function databaseOf({ root }: Home): { MULL_DATABASE_URL?: string } {
  if (server && !urls.has(root)) urls.set(root, newDatabase());
  return server ? { MULL_DATABASE_URL: urls.get(root) } : {};
}

/** Runs one statement on a home's database, at once. */
export function query(home: Home, sql: string): any[] {
  const url = databaseOf(home).MULL_DATABASE_URL;
  return url ? queryPostgres(url, sql) : querySqlite(home.database, sql);
}

/** The URL of an empty database, which is dropped when the test ends. */
export function newDatabase(): string {
  const name = `home_${randomBytes(8).toString("hex")}`;
  queryPostgres(server!, `create database ${name}`);
  onTestFinished(() => void queryPostgres(server!, `drop database ${name} with (force)`));
  return server!.replace(/\w+$/, name);
}

export function querySqlite(file: string, sql: string): any[] {
  const database = new Database(file);
  try {
    const statement = database.prepare(sql);
    return statement.reader ? statement.all() : [statement.run()];
  } finally {
    database.close();
  }
}

let thread: ReturnType<typeof startThread> | undefined;

function startThread() {
  const { port1, port2 } = new MessageChannel();
  const answered = new Int32Array(new SharedArrayBuffer(4));
  const options = { workerData: { port: port2, answered }, transferList: [port2], execArgv: [] };
  new Worker(new URL("query-thread.mjs", import.meta.url), options).unref();
  return { port: port1, answered };
}

/** The driver is asynchronous, so it runs in a thread for which this one waits. */
export function queryPostgres(url: string, sql: string): any[] {
  thread ??= startThread();
  const { port, answered } = thread;
  Atomics.store(answered, 0, 0);
  port.postMessage({ url, sql });
  if (Atomics.wait(answered, 0, 0, 30_000) === "timed-out") {
    thread = undefined;
    throw new Error(`PostgreSQL did not answer: ${sql}`);
  }
  const { rows, fault } = receiveMessageOnPort(port)!.message;
  if (fault) throw new Error(fault);
  return rows;
}
