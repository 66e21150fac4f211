import { createHash } from "node:crypto";
import { basename } from "node:path";
import { UserError } from "../base/errors.ts";
import type { Uses } from "../chat/core.ts";
import { bothEnds, oneLine } from "../text/strings.ts";
import type { Draft } from "../workspace/draft.ts";
import { isSkillFile } from "../workspace/paths.ts";
import type { Shell } from "../workspace/shell/shell.ts";
import { isPlaybookFile } from "./gate.ts";
import type { PhaseGate } from "./parse.ts";
import { journalOf, type PlaybookRun, phaseOf, withFolders } from "./runs.ts";

type Parts = Uses<"settings" | "log" | "store" | "workspace">;

export interface Check {
  gate: PhaseGate;
  /** Why it blocks, if it does. */
  fault: string | undefined;
}

const OUTPUT_CHARS = 300;

/** Covers whatever of a skill a gate's command could run or read, so that rewriting a script opens no gate. */
export function digestOf(draft: Draft, folder: string): string {
  const hash = createHash("sha256");
  for (const path of draft.filesAt(folder)) {
    if (isSkillFile(basename(path)) || isPlaybookFile(basename(path))) continue;
    const bytes = draft.read(path)?.bytes ?? Buffer.alloc(0);
    hash.update(`${path}\0${bytes.length}\0`).update(bytes);
  }
  return hash.digest("hex");
}

/** Evaluates a phase's gates. It remembers no result. */
export type CheckGates = (run: PlaybookRun, signal?: AbortSignal) => Promise<Check[]>;

export function gateChecker(core: Parts): CheckGates {
  let shell: Promise<Shell> | undefined;

  return async (run, signal) => {
    const draft = core.workspace.draft(run.space);
    const confirmed = (await journalOf(core.store.db, run))
      .filter(({ kind, stay }) => kind === "confirmed" && stay === run.stay)
      .map(({ gate }) => gate);
    const commandFault = async (command: string): Promise<string | undefined> => {
      if (digestOf(draft, run.skillFolder) !== run.digest)
        return `not run, since files in ${run.skillFolder} have changed since the start. Undo that change`;
      shell ??= import("../workspace/shell/shell.ts").then(({ Shell }) => new Shell(core));
      const env = { RUN_DIR: run.runFolder, SKILL_DIR: run.skillFolder };
      const options = { throwaway: true, env, signal };
      const { exitCode, exceeded, output } = await (await shell).run(draft, command, options);
      if (exitCode === 0 && !exceeded) return undefined;
      const said = oneLine(bothEnds(output, OUTPUT_CHARS), 2 * OUTPUT_CHARS);
      return `${exceeded ? `stopped at the ${exceeded} limit` : `exit code ${exitCode}`}${said && `: ${said}`}`;
    };
    const faultOf = async ({ kind, value }: PhaseGate, index: number): Promise<string | undefined> => {
      if (kind === "confirm") return confirmed.includes(index) ? undefined : "waits for a person to confirm";
      if (kind === "run") return commandFault(value);
      const stats = draft.jail.stat(withFolders(value, run));
      if (!stats?.isFile()) return "there is no such file";
      return stats.size > 0 ? undefined : "it is empty";
    };
    const checks: Check[] = [];
    for (const [index, gate] of phaseOf(run).gates.entries()) {
      const fault = await faultOf(gate, index).catch((error: unknown) => {
        if (error instanceof UserError) return error.message;
        throw error;
      });
      checks.push({ gate, fault });
    }
    return checks;
  };
}
