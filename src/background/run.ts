import type { Outcome, Step, Transcript } from "../agent/loop.ts";
import { DAY } from "../base/time.ts";
import type { RunParts } from "../chat/core.ts";
import { type RunPlan, startRun } from "../chat/start-run.ts";
import { recordUsage, tokensSince } from "../store/usage.ts";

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
export function nextBudgetDay(): number {
  return Date.now() - (Date.now() % DAY) + DAY;
}

export interface BackgroundRun extends Omit<RunPlan, "transcript"> {
  request: string;
  /** A person has just asked for it, so it counts as chat and not against the daily budget. */
  isAskedFor?: boolean;
}

/** Runs the agent apart from any chat, inside the space's daily budget. Its steps are held in memory only. */
export async function runInBackground(
  core: RunParts,
  { request, isAskedFor, ...plan }: BackgroundRun,
): Promise<Outcome & { steps: Step[] }> {
  const { store, settings } = core;
  const { id: run, space, kind } = plan.scope;
  const steps: Step[] = [];
  const isSpent = async (): Promise<boolean> =>
    (await tokensSince(store.db, space, nextBudgetDay() - DAY, nextBudgetDay())).background >=
    settings.MULL_MAX_BACKGROUND_TOKENS;
  const transcript: Transcript = {
    steps,
    messages: async () => {
      if (!isAskedFor && (await isSpent())) throw new BudgetSpent(steps.length > 0);
      return [{ role: "user", text: request }, ...steps];
    },
    record: async (step) => void steps.push(step),
    spend: (usage) => recordUsage(store.db, { space, run, purpose: isAskedFor ? "chat" : kind }, usage),
  };
  return { ...(await startRun(core, { ...plan, transcript })), steps };
}

const SHORTFALLS: Partial<Record<Outcome["kind"], string>> = {
  "no-answer": "The model gave no answer.",
  "out-of-steps": "The model did not finish within its steps.",
  repeating: "The model kept repeating a step that failed.",
};

/** Throws unless the model ended the run itself, with an answer or by its last tool. */
export function assertFinished<Ended extends Outcome>(
  outcome: Ended,
): asserts outcome is Exclude<Ended, { kind: "waiting" }> {
  if (SHORTFALLS[outcome.kind]) throw new Unfinished(SHORTFALLS[outcome.kind]);
}
