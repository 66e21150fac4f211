import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { ignoringCodes } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import { type Job, type Limit, MAX_OUTPUT_BYTES, type ShellResult } from "./job.ts";

/** Says whether a running command is past a limit. */
export type Check = () => Limit | undefined | Promise<Limit | undefined>;

const CHECK_EVERY_MS = 100;

/** Collects the output of a detached child, and kills its process group at a limit, on abort and at its end. */
export async function supervise(
  child: ChildProcess,
  { seconds, signal }: Pick<Job, "seconds" | "signal">,
  checks: Check[] = [],
): Promise<ShellResult> {
  const chunks: Buffer[] = [];
  let room = MAX_OUTPUT_BYTES;
  let exceeded: Limit | undefined;
  let isOver = false;

  const kill = (): void => {
    const { pid } = child;
    if (isOver || pid === undefined) return;
    isOver = true;
    ignoringCodes(["ESRCH", "EPERM"], () => process.kill(-pid, "SIGKILL"));
    // A daemon that the host shell started may hold the pipes for ever.
    setTimeout(() => child.stdio.map((stream) => stream?.destroy()), SECOND).unref();
  };
  const stop = (limit: Limit): void => {
    exceeded ??= limit;
    kill();
  };
  const collect = (chunk: Buffer): void => {
    if (room > 0) chunks.push(chunk.subarray(0, room));
    room -= chunk.length;
    if (room < 0) stop("output");
  };
  const watch = async (check: Check): Promise<void> => {
    await sleep(CHECK_EVERY_MS);
    if (isOver) return;
    const limit = await check();
    if (limit) stop(limit);
    else watch(check).catch(kill);
  };

  child.stdout?.on("data", collect);
  child.stderr?.on("data", collect);
  child.on("exit", kill);
  for (const check of checks) watch(check).catch(kill);
  const timer = setTimeout(stop, Math.min(seconds * SECOND, 2 ** 31 - 1), "time");
  signal?.addEventListener("abort", kill);
  if (signal?.aborted) kill();
  try {
    await once(child, "close");
    signal?.throwIfAborted();
    const exitCode = child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"];
    return { output: Buffer.concat(chunks).toString(), exitCode, exceeded };
  } finally {
    isOver = true;
    clearTimeout(timer);
    signal?.removeEventListener("abort", kill);
  }
}
