import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { inject, onTestFinished } from "vitest";
import { type Home, homeAt } from "../../src/base/home.ts";
import type { Clock } from "./clock.ts";
import { databaseOf } from "./postgres/database.ts";
import { keepWarm, mayShareProcess, runInWarmProcess, startInWarmProcess } from "./warm.ts";

export interface MullOptions {
  /** A new one when left out. */
  home?: Home;
  /** Nothing but PATH is inherited. */
  env?: Record<string, string | undefined>;
  /** The real one when left out. */
  clock?: Clock;
  /** For `mull start` with a new clock: its process may have served earlier tests. */
  mayBeWarm?: boolean;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export function newFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "mull-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** What a command has left in its TMPDIR, but for the cache of compiled code. */
export const leftIn = (folder: string) =>
  readdirSync(folder).filter((name) => !name.startsWith("mull-compiled-"));

/** The paths of an empty home, which is removed when the test ends. */
export function newHome(): Home {
  return homeAt(newFolder());
}

/** Runs the built command with its input left open. It is killed when the test ends. */
export function spawnMull(args: string[], options?: MullOptions) {
  const { command, failure } = inject("build");
  if (failure) throw new Error(failure);
  return spawnNode([command, ...args], options);
}

/** Runs a TypeScript file as the command would be run. */
export function spawnScript(file: URL, options?: MullOptions) {
  return spawnNode([fileURLToPath(file)], options);
}

function environmentOf(home: Home, given: MullOptions["env"]) {
  return {
    PATH: process.env.PATH,
    HOME: home.root,
    MULL_HOME: home.root,
    MULL_PORT: "0",
    // Mull's own cache would keep each run's build in the shared temporary folder.
    NODE_COMPILE_CACHE: given?.TMPDIR ? undefined : inject("build").compileCache,
    ...databaseOf(home),
    ...given,
  };
}

function spawnNode(args: string[], { home = newHome(), env: given, clock, mayBeWarm }: MullOptions = {}) {
  const env = environmentOf(home, given);
  const mayShare = clock && mayShareProcess(env);
  const child =
    (mayBeWarm && mayShare && startInWarmProcess(env)) ||
    (spawn(process.execPath, [...(clock?.flags ?? []), ...args], {
      cwd: tmpdir(),
      stdio: clock ? ["pipe", "pipe", "pipe", "ipc"] : "pipe",
      env,
    }) as ChildProcessWithoutNullStreams);
  clock?.drive(child);
  const exited = new Promise<Exit>((resolve) =>
    child.on("close", (code, signal) => resolve({ code, signal })),
  );
  const signal = (name: NodeJS.Signals) => {
    child.kill(name);
    return exited;
  };

  const mull = {
    home,
    pid: child.pid!,
    stdin: child.stdin,
    stdout: "",
    stderr: "",
    /** Both streams so far. */
    output: "",
    exited,
    stop: () => signal("SIGTERM"),
    kill: () => signal("SIGKILL"),
    /** Resolves once the output holds a text, and rejects if the command ends without it. */
    printed: (text: string) =>
      new Promise<void>((resolve, reject) => {
        const check = () => mull.output.includes(text) && resolve();
        check();
        child.stdout.on("data", check);
        child.stderr.on("data", check);
        exited.then(() => reject(new Error(`mull ended without printing "${text}":\n${mull.output}`)));
      }),
  };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => {
      mull[stream] += text;
      mull.output += text;
    });
  }
  // A command may end without reading its input.
  child.stdin.removeAllListeners("error").on("error", () => {});
  onTestFinished(async () => void ((mayShare && (await keepWarm(child))) || (await mull.kill())));
  return mull;
}

export type Mull = ReturnType<typeof spawnMull>;

/** Runs `mull start`, and resolves when it is ready. */
export async function startMull(options: MullOptions = {}): Promise<Mull> {
  const mull = spawnMull(["start"], options);
  await mull.printed("Mull is running");
  return mull;
}

/** Runs a command to its end. */
export async function runMull(args: string[], { input, ...options }: MullOptions & { input?: string } = {}) {
  const { home = newHome(), env } = options;
  const { command, failure } = inject("build");
  const warm =
    !failure && input === undefined && (await runInWarmProcess(command, args, environmentOf(home, env)));
  if (warm) return { ...warm, signal: null, output: warm.stdout + warm.stderr };
  const mull = spawnMull(args, { ...options, home });
  mull.stdin.end(input);
  const exit = await mull.exited;
  return { ...exit, stdout: mull.stdout, stderr: mull.stderr, output: mull.output };
}
