import * as z from "zod";
import type { ToolSpec } from "../model/model.ts";
import type { Draft } from "../workspace/draft.ts";

/** The person that a run acts for. */
export interface Actor {
  account: string;
  name: string;
  isOwner: boolean;
}

/** Set by Mull's code from the platform's ids. Nothing in a message or a tool's arguments can alter it. */
export interface RunScope {
  id: string;
  kind: "chat" | "review";
  space: string;
  conversation: string;
  /** Background work acts for nobody. */
  actor: Actor | undefined;
  draft: Draft;
  signal: AbortSignal;
  /**
   * Applies edits to the draft as one step, and resolves with what they return.
   * In a chat run they have landed by then, once however often the key is repeated.
   */
  change(key: string, edits: (draft: Draft) => string): Promise<string>;
}

export interface ToolContext extends RunScope {
  /** Names this call, and stays the same when it is repeated after a restart. */
  key: string;
}

/** What the model is told. `ends` finishes the run. */
export type ToolResult = string | { content: string; ends: true };

/** A tool throws a UserError to tell the model what to do differently. */
export interface Tool<Args = unknown> {
  name: string;
  description: string;
  parameters: z.ZodType<Args>;
  /** Running it twice with one key has the effect of running it once, so a restart may repeat it. */
  repeatable: boolean;
  run(args: Args, context: ToolContext): ToolResult | Promise<ToolResult>;
}

export function defineTool<Args>(tool: Tool<Args>): Tool {
  return tool;
}

const specs = new WeakMap<Tool, ToolSpec>();

export function specOf(tool: Tool): ToolSpec {
  const known = specs.get(tool);
  if (known) return known;
  const { $schema: _, ...parameters } = z.toJSONSchema(tool.parameters, {
    io: "input",
    // Zod bounds every integer by the largest safe one, which costs prompt space and says nothing.
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  const spec = { name: tool.name, description: tool.description, parameters };
  specs.set(tool, spec);
  return spec;
}
