// The entry point of the process that runs one command in just-bash. just-bash.ts starts it and ends it.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { Worker } from "node:worker_threads";
import { Bash, type IFileSystem, InMemoryFs, MountableFs, OverlayFs, ReadWriteFs } from "just-bash";
import { messageOf } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import { Draft } from "../draft.ts";
import { removalsFirst } from "../file.ts";
import { Jail } from "../jail.ts";
import { draftFs } from "./draft-fs.ts";
import { SPACE, TEMPORARY_BYTES } from "./job.ts";
import type { ChildJob } from "./just-bash.ts";

// A thread, since a script may never yield.
const WATCHDOG = `
  const { parent, megabytes } = require("node:worker_threads").workerData;
  setInterval(() => {
    if (process.ppid !== parent || process.memoryUsage.rss() > megabytes * 2 ** 20)
      process.kill(process.pid, "SIGKILL");
  }, 20);`;

function fileSystemOf({ roots, maxFileBytes, changes, throwaway, quotaBytes }: ChildJob): IFileSystem {
  const draft = new Draft("", new Jail(roots, maxFileBytes), true);
  for (const { path, after } of removalsFirst(changes))
    draft.put(path, after && { ...after, bytes: Buffer.from(after.bytes) });
  const memory = (): IFileSystem => new InMemoryFs({}, { maxTotalBytes: TEMPORARY_BYTES });
  const files = { root: draft.jail.locate("files"), maxFileReadSize: quotaBytes };
  const copy = (): IFileSystem =>
    existsSync(files.root)
      ? new OverlayFs({ ...files, mountPoint: "/", maxMemoryBytes: TEMPORARY_BYTES })
      : memory();
  const space = new MountableFs({ base: draftFs(draft) });
  space.mount("/files", throwaway ? copy() : new ReadWriteFs(files));
  const root = new MountableFs({ base: memory() });
  root.mkdirSync("/tmp", { recursive: true });
  root.mount(SPACE, space);
  return root;
}

async function run(job: ChildJob): Promise<{ stdout: string; stderr: string; exitCode: number }> {
  // Later than the parent's own limit, which gives the clearer message.
  const ms = (job.seconds + 1) * SECOND;
  const bash = new Bash({
    fs: fileSystemOf(job),
    cwd: SPACE,
    env: job.env,
    python: true,
    javascript: true,
    fetch: job.proxyPort
      ? (await import("./proxied-fetch.ts")).proxiedFetch(job.proxyPort, TEMPORARY_BYTES)
      : undefined,
    executionLimits: { maxExecutionTimeMs: ms, maxPythonTimeoutMs: ms, maxJsTimeoutMs: ms },
  });
  return bash.exec(job.command);
}

const [job] = (await once(process, "message")) as [ChildJob];
const { parent, megabytes } = job;
await once(new Worker(WATCHDOG, { eval: true, execArgv: [], workerData: { parent, megabytes } }), "online");
const { stdout, stderr, exitCode } = await run(job).catch((error: unknown) => ({
  stdout: "",
  stderr: `bash: ${messageOf(error)}\n`,
  exitCode: 1,
}));
process.stdout.write(stdout + stderr, () => process.exit(exitCode));
