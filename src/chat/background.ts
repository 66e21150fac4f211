import { type Loop, type Outcome, runLoop, type Step, type Transcript } from "../agent/loop.ts";
import { DAY } from "../base/time.ts";
import { recordUsage, tokensSince } from "../store/usage.ts";
import type { Core } from "./core.ts";

/** Background work spent tokens and came to no end. */
export class Unfinished extends Error {}

export class BudgetSpent extends Unfinished {
  readonly hadBegun: boolean;

  constructor(hadBegun: boolean) {
    super("Today's token budget for background work is spent.");
    this.hadBegun = hadBegun;
  }
}

/** The day's budget starts anew at midnight UTC. */
export function budgetDayStart(): number {
  return Date.now() - (Date.now() % DAY);
}

async function hasBudget({ store, settings }: Core, space: string): Promise<boolean> {
  return (
    (await tokensSince(store.db, space, budgetDayStart())).background < settings.MULL_MAX_BACKGROUND_TOKENS
  );
}

export interface BackgroundRun
  extends Pick<Loop, "model" | "system" | "tools" | "toolSets" | "scope" | "maxSteps"> {
  request: string;
  /** A person has just asked for it, so it counts as chat and not against the daily budget. */
  isAskedFor?: boolean;
}

/** Runs the agent apart from any chat, inside the space's daily budget. Its steps are held in memory only. */
export async function runInBackground(
  core: Core,
  { request, isAskedFor, ...loop }: BackgroundRun,
): Promise<Outcome & { steps: Step[] }> {
  const { id: run, space, kind } = loop.scope;
  const purpose = isAskedFor ? "chat" : kind;
  const steps: Step[] = [];
  const transcript: Transcript = {
    steps,
    messages: async () => {
      if (!isAskedFor && !(await hasBudget(core, space))) throw new BudgetSpent(steps.length > 0);
      return [{ role: "user", text: request }, ...steps];
    },
    record: async (step) => void steps.push(step),
    spend: (usage) => recordUsage(core.store.db, { space, run, purpose }, usage),
  };
  const outcome = await runLoop({
    ...loop,
    transcript,
    hooks: core.toolHooks,
    maxResultChars: core.settings.MULL_MAX_TOOL_RESULT_CHARS,
    log: core.log.child({ run, space }),
  });
  return { ...outcome, steps };
}
