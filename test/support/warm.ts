import { type ChildProcessWithoutNullStreams as Child, type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";

// Most of a short test's time went into loading and compiling Mull. So the process that ran one test's `mull start`
// stops it, and runs it again for the next, on another home. A restart within a test is always a new process.
// Another process does the same for the short commands.

/** Any other variable, or PostgreSQL, may leave something behind in the process. */
const PLAIN =
  /^(HOME|PATH|NODE_COMPILE_CACHE|(OPENAI|TELEGRAM|SLACK|DISCORD|SEARXNG|BRAVE)_\w+|MULL_(?!DATABASE_URL)\w+)$/;
/** A bot that still has work in hand takes seconds to stop, and is killed instead. */
const STOP_MS = 1000;

/** They close all that they open. */
const SHORT = ["history", "diff", "undo", "redo", "usage", "search", "import", "skills", "keys", "pair"];

let waiting: Child | undefined;
const repeaters: ChildProcess[] = [];

export function mayShareProcess(env: NodeJS.ProcessEnv): boolean {
  const isPlain = Object.entries(env).every(([name, value]) => value === undefined || PLAIN.test(name));
  return isPlain && env.PATH === process.env.PATH;
}

/** The process that an earlier test left, if there is one, now running `mull start` with these variables. */
export function startInWarmProcess(env: NodeJS.ProcessEnv): Child | undefined {
  const child = waiting;
  waiting = undefined;
  if (!child?.connected) return undefined;
  child.send({ env });
  return child;
}

/** Resolves with false if the process is still to be killed. */
export async function keepWarm(child: Child): Promise<boolean> {
  if (waiting || !child.connected || child.killed) return false;
  const signal = AbortSignal.timeout(STOP_MS);
  child.send("retire", () => {});
  try {
    while ((await once(child, "message", { signal }))[0] !== "retired");
  } catch {
    return false;
  }
  for (const stream of [child.stdout, child.stderr]) stream.removeAllListeners("data");
  child.removeAllListeners("close");
  waiting = child;
  return true;
}

/** Resolves with nothing if this command needs a process of its own. */
export async function runInWarmProcess(command: string, args: string[], env: NodeJS.ProcessEnv) {
  if (!SHORT.includes(args[0]!) || !mayShareProcess(env)) return undefined;
  const options = { cwd: tmpdir(), env, execArgv: [], stdio: "ignore" as const };
  const child = repeaters.pop() ?? fork(new URL("repeat.mjs", import.meta.url), [command], options);
  const done = new AbortController();
  child.send({ args, env });
  const crashed = once(child, "close", done).then(() => Promise.reject(new Error(`mull ${args[0]} crashed`)));
  const [{ isAlive, ...result }] = await Promise.race([once(child, "message"), crashed]).finally(() =>
    done.abort(),
  );
  if (isAlive) repeaters.push(child);
  return result as { code: number; stdout: string; stderr: string };
}
