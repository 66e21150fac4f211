import type { Settings } from "../base/settings.ts";
import type { Effects, Risk, RunKind, RunScope, Tool, ToolUse } from "./tool.ts";

// The one place that decides whether a call runs, is asked about, or is refused.

export type Decision = { kind: "run" } | { kind: "ask"; risk: Risk } | { kind: "refuse"; reason: string };

export type Answer = { kind: "allowed" } | { kind: "pending" } | { kind: "denied"; reason: string };

/** What people have allowed, and the way to ask them. */
export interface Approver {
  readonly mode: Settings["MULL_APPROVALS"];
  isGranted(risk: Risk, scope: RunScope): Promise<boolean>;
  /** After "pending" the run rests, and asks again when it is woken. */
  ask(use: ToolUse, risk: Risk): Promise<Answer>;
}

/** Only a chat resumes after a crash. Any other run starts over, and would repeat what outlives it. */
const FORBIDDEN: Record<RunKind, (keyof Effects)[]> = {
  chat: [],
  task: ["outlivesRun"],
  subtask: ["outlivesRun"],
  review: ["outlivesRun"],
  trial: ["outlivesRun", "sendsOut"],
  compaction: ["outlivesRun", "sendsOut", "destroys"],
  consolidation: ["outlivesRun", "sendsOut", "destroys"],
};

function isForbidden(effects: Effects, kind: RunKind): boolean {
  return FORBIDDEN[kind].some((effect) => effects[effect]);
}

/** A trial stands in for a chat, so it sees a chat's tools, and is refused when it calls one that is forbidden. */
export function isOffered(tool: Tool, scope: RunScope): boolean {
  return (
    (scope.kind === "trial" || !isForbidden(tool.effects, scope.kind)) && (tool.isOffered?.(scope) ?? true)
  );
}

/** Everyone in a group would read the results. */
export function isOwnerInPrivate({ actor, isPrivate }: RunScope): boolean {
  return isPrivate && actor?.isOwner === true;
}

export async function decide(use: ToolUse, approver: Approver): Promise<Decision> {
  const { tool, args, context } = use;
  if (isForbidden({ ...tool.effects, ...tool.effectsOf?.(args) }, context.kind))
    return {
      kind: "refuse",
      reason: `${tool.name} cannot be used here${isForbidden(tool.effects, context.kind) ? "" : " with these arguments"}. Answer as well as you can without it.`,
    };
  const risk = await riskOf(use, approver.mode);
  if (!risk || (await approver.isGranted(risk, context))) return { kind: "run" };
  if (context.kind === "chat") return { kind: "ask", risk };
  return { kind: "refuse", reason: `this needs approval (${risk.reason}), and nobody is here to give it.` };
}

async function riskOf({ tool, args, context }: ToolUse, mode: Approver["mode"]): Promise<Risk | undefined> {
  const risk = await tool.risk?.(args, context);
  if (mode === "none") return risk?.needsOwner ? risk : undefined;
  if (risk || mode !== "all" || context.kind !== "chat") return risk;
  return { reason: "every call needs approval here", grant: tool.name };
}
