import type { Outcome, Step } from "../agent/loop.ts";
import { literal, oneLine } from "../text/strings.ts";

export const STOPPED = "Stopped.";

const REASONS = {
  "no-answer": "The model gave no answer.",
  "ended-by-tool": "Done.",
  "out-of-steps": "I stopped because this took more steps than one run may take. Say “continue” to go on.",
  repeating: "I stopped because the same step kept failing.",
};

export function textOf(outcome: Exclude<Outcome, { kind: "waiting" }>, steps: readonly Step[]): string {
  if (outcome.kind !== "answered") return withStepsTaken(REASONS[outcome.kind], steps);
  const { message, truncated } = outcome.reply;
  return truncated ? `${message.text}\n\n(The model's output limit cut this short.)` : message.text;
}

/** When the model does not say what was done, code does, from the run's own record. */
export function withStepsTaken(reason: string, steps: readonly Step[]): string {
  const names = new Map<string, string>();
  const lines: string[] = [];
  let lastWords = "";
  for (const step of steps) {
    if (step.role === "assistant") {
      for (const { id, name } of step.calls) names.set(id, name);
      lastWords = step.text.trim();
    } else {
      const result = step.isError ? `failed. ${step.text}` : step.text.includes("\n") ? "done" : step.text;
      lines.push(`- ${literal(oneLine(`${names.get(step.callId)}: ${result}`, 160))}`);
    }
  }
  const report =
    lines.length > 0 ? `${reason} What I did:\n${[...new Set(lines)].slice(-12).join("\n")}` : reason;
  return [lastWords, report].filter(Boolean).join("\n\n");
}
