import * as z from "zod";
import { oneOrList, oneOrMore, seconds, section, type Text } from "./fields.ts";

export type HooksConfig = z.output<ReturnType<typeof hooks>>;
export type HookConfig = HooksConfig["before_tool"][number];

export const NO_HOOKS = { before_tool: [], after_tool: [], before_change: [], after_change: [] };

/** An event takes one hook or a list, and a hook may be just its command. */
export function hooks(text: Text) {
  const hook = section({
    command: text,
    tools: oneOrMore(text).optional(),
    timeout_seconds: seconds(text, 10),
  });
  const list = oneOrList(z.preprocess((item) => (typeof item === "string" ? { command: item } : item), hook));
  return section({ before_tool: list, after_tool: list, before_change: list, after_change: list }).default(
    NO_HOOKS,
  );
}
