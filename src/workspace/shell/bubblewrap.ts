import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { Server } from "node:net";
import { constants } from "node:os";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { MB } from "../../base/bytes.ts";
import { ignoringCodes } from "../../base/errors.ts";
import type { Home } from "../../base/home.ts";
import { newId } from "../../base/id.ts";
import { giveToJailUser, handedOver, leavingRoot, mayEnter } from "./jail-user.ts";
import { type Job, type Limit, type ShellResult, SPACE, TEMPORARY_BYTES } from "./job.ts";
import { bind, type Mount, mountsOf, repositoriesIn } from "./mounts.ts";
import type { NetworkProxy } from "./proxy.ts";
import type { Quota } from "./quota.ts";
import { type Check, supervise } from "./supervise.ts";
import { loadedLibraries, NODE_FOLDER, nodeMounts, systemArguments } from "./system.ts";

/** Threads count too, and Node alone starts about ten. */
const MAX_PROCESSES = 256;
const LARGEST_COPY = 32 * MB;
const ORIGINALS = "/run/mull/files";
const GONE = ["ENOENT", "ESRCH", "EACCES"];
const isRoot = process.getuid?.() === 0;
const node = nodeMounts(process.execPath, loadedLibraries());

/** Node's pipes are sockets, which cannot be opened as /dev/stderr. What is left running would hold this one open. */
const THROUGH_A_PIPE = `exec > >(exec cat) 2>&1; relay=$!
bash -c "$0"; status=$?
exec > /dev/null 2>&1; cd /proc
for pid in [0-9]*; do case $pid in 1|$$|$relay) ;; *) kill -9 $pid;; esac; done
wait $relay; exit $status`;

const PROXY_PORT = 3128;
const PROXY_VARIABLES = {
  ...Object.fromEntries(
    ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].map((name) => [
      name,
      `http://127.0.0.1:${PROXY_PORT}`,
    ]),
  ),
  NODE_USE_ENV_PROXY: "1",
};
/** The jail has only a loopback of its own. This opens a port there and hands it to Mull, before the command starts. */
const HAND_OVER_PORT = `NODE_CHANNEL_FD=5 ${NODE_FOLDER}/node -e '
const listener = net.createServer().listen(${PROXY_PORT}, "127.0.0.1", () => process.send("", listener, () => process.exit()));
' || exit; exec 5>&-;`;

export async function runInBubblewrap(
  job: Job,
  home: Home,
  quota: Quota,
  checks: Check[],
  proxy: NetworkProxy | undefined,
): Promise<ShellResult> {
  const files = job.draft.jail.locate("files");
  const scratch = join(home.staging, `shell-${newId()}`);
  if (isRoot) await giveToJailUser(files, quota.before);
  try {
    const readOnly = await mountsOf(job.draft, scratch);
    const mounts: Mount[] = [
      ...node,
      ...readOnly,
      { from: files, at: job.throwaway ? ORIGINALS : `${SPACE}/files`, isWritable: !job.throwaway },
    ];
    const hidden = repositoriesIn(readOnly, (folder) => !isRoot || mayEnter(folder, job.draft.jail.roots));
    const outer = isRoot ? leavingRoot(mounts, job.draft.jail.roots, files) : [];
    const child = spawn("bwrap", [...outer, "--args", "3", "--info-fd", "4", ...limited(job, quota)], {
      env: { PATH: process.env.PATH },
      detached: true,
      stdio: ["ignore", "pipe", "pipe", "pipe", "pipe", ...(proxy ? (["ipc"] as const) : [])],
    });
    child.once("message", (_, listener) => listener instanceof Server && proxy?.serve(listener));
    const reachable = mounts.map((mount, index) => (isRoot ? { ...mount, from: handedOver(index) } : mount));
    // Through a pipe, since anyone on the host can read a command line, and these hold granted values.
    const options = child.stdio[3] as Duplex;
    options.on("error", () => {}).resume();
    options.end(`${jailArguments(job, home, reachable, hidden).join("\0")}\0`);
    let info = "";
    child.stdio[4]?.on("data", (chunk) => (info += chunk));
    const pid = (): string | undefined => /"child-pid": (\d+)/.exec(info)?.[1];
    const result = await supervise(child, job, [
      ...checks,
      () => overuse(`/proc/${pid()}/root`, job.megabytes),
    ]);
    const isTooLarge = !job.throwaway && result.exitCode === 128 + constants.signals.SIGXFSZ;
    return isTooLarge ? { ...result, exceeded: "disk" } : result;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function jailArguments(job: Job, home: Home, mounts: Mount[], hidden: string[]): string[] {
  const temporary = (path: string): string[] => ["--size", String(TEMPORARY_BYTES), "--tmpfs", path];
  const env = {
    PATH: `${NODE_FOLDER}:/usr/local/bin:/usr/bin:/bin`,
    ...job.env,
    ...(job.reach && PROXY_VARIABLES),
  };
  return [
    ["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--hostname", "mull"],
    ["--die-with-parent", "--new-session", "--clearenv"],
    ...Object.entries(env).map(([name, value]) => ["--setenv", name, value]),
    systemArguments(home, job.reach !== undefined),
    ["--proc", "/proc", "--dev", "/dev", ...temporary("/dev/shm"), ...temporary("/tmp")],
    ...mounts.map(bind),
    ...hidden.map((path) => ["--perms", "0", "--size", "4096", "--tmpfs", path]),
    job.throwaway ? temporary(`${SPACE}/files`) : [],
    ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", SPACE],
  ].flat();
}

function limited({ command, throwaway, megabytes, reach }: Job, quota: Quota): string[] {
  const usage = quota.before;
  const largestFile = throwaway ? TEMPORARY_BYTES : quota.largestFile;
  // Too much to copy is linked instead, so that it can still be read, removed and replaced.
  const copy = `cp -R${usage.workingBytes > LARGEST_COPY ? "s" : "P"} ${ORIGINALS}/. files`;
  const prelude = throwaway && usage.workingBytes > 0 ? `${copy};` : "";
  return [
    // The data limit, since Node reserves far more address space than it uses.
    ["prlimit", `--data=${megabytes * MB}`, `--nproc=${MAX_PROCESSES}`, `--fsize=${largestFile}`, "--core=0"],
    ["bash", "-c", (reach ? HAND_OVER_PORT : "") + prelude + THROUGH_A_PIPE, command],
  ].flat();
}

/** The kernel limits the memory of each process. This limits their sum, which it reads from the jail's own /proc. */
function overuse(root: string, megabytes: number): Limit | undefined {
  // Until the jail is built, its root is still the host's.
  if (!existsSync(join(root, NODE_FOLDER))) return undefined;
  const kilobytes = (ignoringCodes(GONE, () => readdirSync(join(root, "proc"))) ?? [])
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => ignoringCodes(GONE, () => readFileSync(join(root, "proc", pid, "status"), "utf8")) ?? "")
    .flatMap((status) => [...status.matchAll(/^Rss(?:Anon|Shmem):\s*(\d+)/gm)])
    .reduce((sum, [, size]) => sum + Number(size), 0);
  return kilobytes * 1024 > megabytes * MB ? "memory" : undefined;
}
