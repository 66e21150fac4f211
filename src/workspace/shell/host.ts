import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { settingsSchema } from "../../base/settings.ts";
import type { Job, ShellResult } from "./job.ts";
import { assertRunnable } from "./shell.ts";
import { supervise } from "./supervise.ts";

/** Mull holds the other end of descriptor 3, so the read returns when Mull dies. */
const UNTIL_MULL_DIES = '(read _ <&3; kill -9 0) & exec bash -c "$0" 2>&1 3<&-';

/** Runs a command with no jail at all. Only an owner's approval may lead here. */
export function runOnHost(command: string, limits: Pick<Job, "seconds" | "signal">): Promise<ShellResult> {
  assertRunnable(command);
  const env = Object.entries(process.env).filter(([name]) => !(name.toUpperCase() in settingsSchema.shape));
  const child = spawn("sh", ["-c", UNTIL_MULL_DIES, command], {
    cwd: homedir(),
    env: Object.fromEntries(env),
    detached: true,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  return supervise(child, limits);
}
