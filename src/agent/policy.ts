import type { Settings } from "../base/settings.ts";
import { hostOf, webAddressOf } from "../text/addresses.ts";
import { oneLine } from "../text/strings.ts";
import { isVouchedFor } from "./exposure.ts";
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
  reader: ["outlivesRun", "destroys"],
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
  const effects = { ...tool.effects, ...tool.effectsOf?.(args, context) };
  if (isForbidden(effects, context.kind))
    return {
      kind: "refuse",
      reason: `${tool.name} cannot be used here${isForbidden(tool.effects, context.kind) ? "" : " with these arguments"}. Answer as well as you can without it.`,
    };
  const own = await tool.risk?.(args, context);
  const risks =
    approver.mode === "none" ? [own?.needsOwner ? own : undefined] : [own, ...steering(effects, context)];
  const risk = await ungranted(risks, context, approver);
  if (risk && context.kind === "chat") return { kind: "ask", risk };
  if (risk)
    return { kind: "refuse", reason: `this needs approval, and nobody is here to give it. ${risk.reason}` };
  if (risks.some(Boolean) || approver.mode !== "all" || !isYetToBeShown(use, effects)) return { kind: "run" };
  const routine = {
    reason: `${context.kind === "task" ? `The task “${oneLine(context.seen().request, 80)}” wants it. ` : ""}Every call needs approval here.`,
    grant: tool.name,
  };
  return (await approver.isGranted(routine, context)) ? { kind: "run" } : { kind: "ask", risk: routine };
}

/** Why an exposed run needs the person's say for a call. */
function steering({ reaches = [], needsSay }: Effects, context: RunScope): Risk[] {
  // These work on a draft, which lands only through the gates.
  if (context.kind === "review" || context.kind === "trial" || (!needsSay && reaches.length === 0)) return [];
  const seen = context.seen();
  if (!seen.exposedTo) return [];
  const because = `I have read outside text (${oneLine(seen.exposedTo, 100)}) that could have led me to this.`;
  const composed = reaches
    .flatMap((address) => webAddressOf(address) ?? [])
    .filter((url) => !isVouchedFor(url, seen) && !seen.hosts?.includes(hostOf(url)));
  return [
    ...(needsSay ? [{ reason: `It would ${needsSay}. ${because}` }] : []),
    ...Array.from(new Set(composed.map(hostOf)), (host) => ({
      reason: `It would contact ${host} at an address that you did not give me. ${because}`,
      grant: `any address on ${host}`,
    })),
  ];
}

/** One question for all the risks that no Always covers. */
async function ungranted(
  risks: (Risk | undefined)[],
  scope: RunScope,
  approver: Approver,
): Promise<Risk | undefined> {
  const left: Risk[] = [];
  for (const risk of risks) if (risk && !(await approver.isGranted(risk, scope))) left.push(risk);
  if (left.length < 2) return left[0];
  return {
    reason: left.map(({ reason }) => reason).join(" "),
    needsOwner: left.some(({ needsOwner }) => needsOwner),
  };
}

/** A task's text was shown when it was made, so the tools and hosts that it names need no second question. */
function isYetToBeShown({ tool, context }: ToolUse, { reaches = [] }: Effects): boolean {
  if (context.kind !== "task") return context.kind === "chat";
  const { request, hosts = [] } = context.seen();
  if (reaches.length > 0)
    return !reaches.map(webAddressOf).every((url) => url && hosts.includes(hostOf(url)));
  return !request.split(/[^\w-]+/).includes(tool.name);
}
