import type { Settings } from "../base/settings.ts";
import type { Limit, ShellResult } from "../workspace/shell/job.ts";
import { redactSpellings } from "./spellings.ts";

/** What the model is told. How it ended comes first, where a cut cannot take it. */
export function reportOf(
  { output, exitCode, exceeded }: ShellResult,
  settings: Settings,
  secrets: string[],
): string {
  const limits: Record<Limit, string> = {
    time: `it ran for more than ${settings.MULL_MAX_SHELL_SECONDS} s`,
    memory: `it used more than ${settings.MULL_MAX_SHELL_MB} MB of memory`,
    output: "it printed more than 1 MB",
    disk: `this space is full (${settings.MULL_MAX_SPACE_MB} MB). Remove some files`,
  };
  const text = redactSpellings(output, secrets);
  if (exceeded) return `Stopped: ${limits[exceeded]}.\n${text}`;
  return exitCode === 0 ? text || "(no output)" : `Exit code ${exitCode}.\n${text}`;
}
