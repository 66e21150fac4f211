import { execFile, fork, type Serializable } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { packageRoot } from "../base/package.ts";
import { SECOND } from "../base/time.ts";

export interface Limits {
  ms: number;
  megabytes: number;
}

const WATCH_MS = 20;
/** What Node maps for its stacks and code, little of which is ever resident. */
const MAPPED_MEGABYTES = 1024;

/** The package's code, and not its root, since a checkout may hold a `.env` or a home. */
function codePaths(): string[] {
  const own = [fileURLToPath(new URL("..", import.meta.url)), join(packageRoot, "package.json")];
  // Installed as a dependency, as by npx, Mull has its libraries beside it.
  const library = fileURLToPath(import.meta.resolve("unpdf"));
  const end = library.indexOf("/node_modules/", library.startsWith(packageRoot) ? packageRoot.length : 0);
  return [...own, ...new Set([packageRoot, library.slice(0, end)].map((it) => join(it, "node_modules")))];
}

/** All of its memory: V8's own limit leaves out unpacked buffers. */
async function residentKilobytes(pid: number | undefined): Promise<number> {
  if (process.platform === "linux")
    return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
  return Number((await promisify(execFile)("ps", ["-o", "rss=", "-p", String(pid)])).stdout);
}

/**
 * Sends a message to a script whose process may read Mull's code and nothing else: no keys, writes, workers,
 * child processes, addons or network. Resolves with its answer, or with nothing if it went over a limit.
 */
export function askConfined<Answer>(
  script: URL,
  message: Serializable,
  { ms, megabytes }: Limits,
  signal?: AbortSignal,
): Promise<Answer | undefined> {
  // The kernel's looser limits hold even if this process is busy or has been killed.
  const cpuSeconds = 2 * Math.ceil(ms / SECOND);
  const backstop = `ulimit -t ${cpuSeconds}; ulimit -d ${(2 * megabytes + MAPPED_MEGABYTES) * 1024}`;
  const node = [process.execPath, "--permission", ...codePaths().map((path) => `--allow-fs-read=${path}`)];
  const child = fork(script, {
    execPath: "/bin/sh",
    execArgv: ["-c", `${backstop}; exec "$@"`, "sh", ...node],
    cwd: packageRoot,
    env: {},
    serialization: "advanced",
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    killSignal: "SIGKILL",
    timeout: ms,
    signal,
  });
  const watchdog = setInterval(async () => {
    if ((await residentKilobytes(child.pid).catch(() => 0)) > megabytes * 1024) child.kill("SIGKILL");
  }, WATCH_MS);
  return new Promise<Answer | undefined>((resolve, reject) => {
    child.on("error", reject);
    child.on("message", (answer) => resolve(answer as Answer));
    child.on("exit", (code) =>
      code === null ? resolve(undefined) : reject(new Error(`The document parser ended with code ${code}.`)),
    );
    // A failure to send means that it has ended, which is reported above.
    child.send(message, () => {});
  }).finally(() => {
    clearInterval(watchdog);
    child.kill("SIGKILL");
  });
}
