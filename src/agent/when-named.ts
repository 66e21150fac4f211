import type { Tool } from "./tool.ts";
import type { ToolSet } from "./toolbox.ts";

/** Keeps a tool out of the prompt until a message, or a skill that was read, has its name as a word. */
export function whenNamed(tool: Tool): ToolSet {
  const word = new RegExp(`\\b${tool.name}`, "i");
  return {
    name: tool.name,
    isWanted: (messages) => messages.some(({ role, text }) => role !== "assistant" && word.test(text)),
    load: async () => [tool],
    known: () => [tool],
  };
}
