import type { AssistantMessage, Model, ModelRequest } from "../../model/model.ts";

export const REQUEST = "Write my weekly report: shipped search, billing next, waiting on legal.";
export const CORRECTION = "Put blockers first, I keep having to scroll.";
const LESSON = "Weekly reports start with the blockers.";
const SKILL = "skills/weekly-report/SKILL.md";
const FRONT_MATTER = "---\nname: weekly-report\ndescription: Use when asked for the weekly report.\n---";

type Step = Pick<AssistantMessage, "text" | "calls">;

const say = (text: string): Step => ({ text, calls: [] });
const call = (name: string, args: object): Step => ({
  text: "",
  calls: [{ id: `demo-${name}`, name, arguments: JSON.stringify(args) }],
});

/** It keeps no state, so its answer changes only if Mull really changed what it is shown. */
function chat({ system, messages }: ModelRequest): Step {
  const corrected = messages.some(({ role, text }) => role === "user" && text.includes(CORRECTION));
  const last = messages.at(-1);
  if (system.includes("weekly-report") && last?.role !== "tool") return call("read", { path: SKILL });
  const progress = ["**Done:** shipped search", "**Next:** billing"];
  const blockers = "**Blockers:** waiting on legal";
  return say(
    (corrected || last?.text.includes(LESSON) ? [blockers, ...progress] : [...progress, blockers]).join("\n"),
  );
}

function review({ messages }: ModelRequest): Step {
  const corrected = messages.some(({ text }) => text.includes(CORRECTION));
  const steps = [
    call("write", { path: SKILL, content: `${FRONT_MATTER}\n- ${LESSON}\n` }),
    call("conclude", {
      summary: "Weekly reports now start with the blockers.",
      evidence: [CORRECTION],
      check: { request: REQUEST, order: ["Blockers", "Done"] },
    }),
  ];
  const taken = messages.filter(({ role }) => role === "tool").length;
  return (corrected && steps[taken]) || say("[SILENT]");
}

/** Stands in for a language model with fixed answers. */
export const scriptedModel: Model = {
  name: "scripted-demo",
  async complete(request) {
    const step = request.tools.some(({ name }) => name === "conclude") ? review(request) : chat(request);
    return {
      message: { role: "assistant", ...step },
      usage: { model: scriptedModel.name, inputTokens: 0, cachedTokens: 0, outputTokens: 0 },
      truncated: false,
    };
  },
};
