import { fork } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { packageRoot } from "../../base/package.ts";
import type { FileChange } from "../file.ts";
import type { JailRoots } from "../jail.ts";
import type { Job, ShellResult } from "./job.ts";
import type { NetworkProxy } from "./proxy.ts";
import { type Check, supervise } from "./supervise.ts";

export interface ChildJob extends Omit<Job, "draft" | "signal" | "reach"> {
  roots: JailRoots;
  maxFileBytes: number;
  changes: FileChange[];
  parent: number;
  proxyPort: number | undefined;
}

// The build puts the child's entry point among the chunks, as it does this file.
const isSource = import.meta.url.endsWith(".ts");
const CHILD = new URL(isSource ? "./just-bash-child.ts" : "./just-bash-child.js", import.meta.url);

async function listenFor(proxy: NetworkProxy): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  proxy.serve(listener);
  await once(listener, "listening");
  return (listener.address() as AddressInfo).port;
}

/** In a process of its own, since a busy script never yields. */
export async function runInJustBash(
  job: Job,
  checks: Check[],
  proxy: NetworkProxy | undefined,
): Promise<ShellResult> {
  const { draft, signal: _, reach: __, ...rest } = job;
  const proxyPort = proxy && (await listenFor(proxy));
  const child = fork(CHILD, {
    cwd: packageRoot,
    env: {},
    execArgv: ["--no-warnings"],
    serialization: "advanced",
    detached: true,
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  const { roots, maxFileBytes } = draft.jail;
  const message: ChildJob = {
    ...rest,
    roots,
    maxFileBytes,
    changes: draft.changes,
    parent: process.pid,
    proxyPort,
  };
  // A child that ends before it has read this is reported by its exit.
  child.send(message, () => {});
  const result = await supervise(child, job, checks);
  return child.signalCode ? { ...result, exceeded: result.exceeded ?? "memory" } : result;
}
