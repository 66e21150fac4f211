import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

export interface Postgres {
  /** Resolves with the URL of an empty database. */
  newDatabase(): Promise<string>;
  /** Stops the server as a crash would, waits for `meanwhile`, and starts it again. */
  restart(meanwhile?: () => Promise<unknown>): Promise<void>;
  stop(): Promise<void>;
}

const DEBIAN = "/usr/lib/postgresql";

/** Debian keeps the server's programs off the PATH. */
function program(name: string): string {
  const version = existsSync(DEBIAN) && readdirSync(DEBIAN).sort().at(-1);
  return version ? join(DEBIAN, version, "bin", name) : name;
}

/** PostgreSQL refuses to run as root. */
function serverUser(): { uid: number; gid: number } | undefined {
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return process.getuid?.() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** A throwaway server on loopback. Only a `durable` one waits for the disk, which a benchmark should. */
export async function startPostgres({ durable = false } = {}): Promise<Postgres> {
  const folder = mkdtempSync(join(tmpdir(), "mull-postgres-"));
  const user = serverUser();
  if (user) chownSync(folder, user.uid, user.gid);
  const run = (name: string, ...args: string[]) =>
    promisify(execFile)(program(name), ["-D", join(folder, "data"), ...args], { ...user, cwd: folder });
  const port = await freePort();
  const settings = `-p ${port} -h 127.0.0.1 -k "" -c max_connections=300 -c fsync=${durable}`;
  const up = () => run("pg_ctl", "-w", "-l", join(folder, "log"), "-o", settings, "start");
  const down = () => run("pg_ctl", "-w", "-m", "immediate", "stop");
  const urlOf = (database: string) => `postgres://mull@127.0.0.1:${port}/${database}`;
  await run("initdb", "-U", "mull", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync");
  await up();

  let databases = 0;
  return {
    async newDatabase() {
      const name = `mull_${++databases}`;
      const client = new pg.Client(urlOf("postgres"));
      await client.connect();
      await client.query(`create database ${name}`).finally(() => client.end());
      return urlOf(name);
    },
    async restart(meanwhile) {
      await down();
      try {
        await meanwhile?.();
      } finally {
        await up();
      }
    },
    async stop() {
      await down();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
