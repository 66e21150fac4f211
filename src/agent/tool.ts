import * as z from "zod";
import type { Shown } from "../changes/gate.ts";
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
  kind: "chat" | "review" | "task" | "subtask" | "compaction" | "consolidation" | "trial";
  space: string;
  conversation: string;
  /** Only the person that it acts for will read what comes of it. */
  isPrivate?: boolean;
  /** A review acts for nobody. */
  actor: Actor | undefined;
  draft: Draft;
  signal: AbortSignal;
  /** Shows the latest output of a long tool call to whoever is watching the run. */
  progress?(text: string): void;
  /** The loop adds each tool result, for the gates to tell outside text from the person's. */
  shown?: Shown[];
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
  /** Shown to the model instead of `parameters`, for a tool that comes with its own JSON Schema. */
  schema?: Record<string, unknown>;
  isOffered?(scope: RunScope): boolean;
  /** Why this call needs approval, if it does. */
  risk?(args: Args, context: ToolContext): Risk | undefined | Promise<Risk | undefined>;
  run(args: Args, context: ToolContext): ToolResult | Promise<ToolResult>;
}

export interface Risk {
  /** One sentence for whoever is asked. */
  reason: string;
  /** What Always would allow, in words. It also names the grant. Without it, each call is asked about. */
  grant?: string;
  /** Always holds for every person and space, rather than for this person in this space. */
  isForEveryone?: boolean;
  /** Only an owner can allow it, and is asked in every mode. */
  needsOwner?: boolean;
}

export interface ToolUse {
  tool: Tool;
  args: unknown;
  context: ToolContext;
}

/** Sees every tool call of every run. */
export interface ToolHook {
  /** Throws a UserError to refuse the call. After "wait" the run rests, and the hook is asked again when it is woken. */
  before?(use: ToolUse): Promise<"wait" | undefined>;
  after?(use: ToolUse, result: string): Promise<void>;
}

export function defineTool<Args>(tool: Tool<Args>): Tool {
  return tool;
}

const schemas = new WeakMap<z.ZodType, ToolSpec["parameters"]>();

export function specOf({ name, description, parameters, schema }: Tool): ToolSpec {
  return { name, description, parameters: schema ?? schemas.get(parameters) ?? toJsonSchema(parameters) };
}

function toJsonSchema(parameters: z.ZodType): ToolSpec["parameters"] {
  const { $schema: _, ...schema } = z.toJSONSchema(parameters, {
    io: "input",
    // Zod bounds every integer by the largest safe one, which costs prompt space and says nothing.
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  schemas.set(parameters, schema);
  return schema;
}
