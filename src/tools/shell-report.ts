import { redact } from "../base/log.ts";
import type { Settings } from "../base/settings.ts";
import type { Limit, ShellResult } from "../workspace/shell/job.ts";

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
  const text = redact(output, spellingsOf(secrets));
  if (exceeded) return `Stopped: ${limits[exceeded]}.\n${text}`;
  return exitCode === 0 ? text || "(no output)" : `Exit code ${exitCode}.\n${text}`;
}

/** Longest first, so that a secret which holds another goes whole. */
function spellingsOf(secrets: string[]): string[] {
  return secrets
    .flatMap((secret) => [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)])
    .sort((a, b) => b.length - a.length);
}
