import type { Settings } from "../base/settings.ts";
import { oneLine } from "../text/strings.ts";
import type { Limit, ShellResult } from "../workspace/shell/job.ts";
import { redactSpellings } from "./spellings.ts";

const PATHS_NAMED = 5;

function listed(heading: string, paths: string[] = []): string[] {
  const named = paths.slice(0, PATHS_NAMED).map((path) => oneLine(path, 200));
  const rest = paths.length > PATHS_NAMED ? ` and ${paths.length - PATHS_NAMED} more` : "";
  return paths.length > 0 ? [`${heading}: ${named.join(", ")}${rest}.`] : [];
}

/** What the model is told. How it ended comes first, where a cut cannot take it. */
export function reportOf(
  { output, exitCode, exceeded, takenBack, refusals = [] }: ShellResult,
  settings: Settings,
  secrets: string[],
): string {
  const limits: Record<Limit, string> = {
    time: `it ran for more than ${settings.MULL_MAX_SHELL_SECONDS} s`,
    memory: `it used more than ${settings.MULL_MAX_SHELL_MB} MB of memory`,
    output: "it printed more than 1 MB",
    disk: `it needs more room than this space has (${settings.MULL_MAX_SPACE_MB} MB)`,
  };
  const notes = [
    ...listed("Removed to make room", takenBack?.removed),
    ...listed("Cut back to the earlier length", takenBack?.cut),
    ...refusals.map((reason) => `Not connected: ${reason}`),
  ];
  const text = redactSpellings([...notes, output].join("\n"), secrets);
  if (exceeded) return `Stopped: ${limits[exceeded]}.\n${text}`;
  return exitCode === 0 ? text || "(no output)" : `Exit code ${exitCode}.\n${text}`;
}
