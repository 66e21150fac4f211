import * as z from "zod";
import { UserError } from "../base/errors.ts";
import type { Message } from "../model/model.ts";
import { defineTool, type RunScope, type Tool } from "./tool.ts";

/** Tools that stay out of the prompt until a conversation needs them. Each is named `name`, or `name__…`. */
export interface ToolSet {
  name: string;
  /** A few words for the list that `load_tools` shows. Without them, the set is not listed. */
  description?: string;
  isOffered?(scope: RunScope): boolean;
  /** Brings the set in without being asked, such as when a skill that was read names it. */
  isWanted?(messages: readonly Message[]): boolean;
  /** Throws a UserError if the tools cannot be had. */
  load(signal: AbortSignal): Promise<Tool[]>;
  /** What an earlier `load` gave. It never waits, so a dead server cannot hold up a chat. */
  known(): Tool[];
}

export interface Tools {
  tools: readonly Tool[];
  toolSets?: readonly ToolSet[];
}

const LOAD = "load_tools";

/** The tools of one run. Which sets are loaded follows from the messages, so it survives a restart. */
export class Toolbox {
  private readonly tools: Tool[];
  private readonly sets: ToolSet[];

  constructor(
    { tools, toolSets = [] }: Tools,
    private readonly scope: RunScope,
  ) {
    this.sets = toolSets.filter((set) => set.isOffered?.(scope) ?? true);
    this.tools = tools.filter((tool) => tool.isOffered?.(scope) ?? true);
    if (this.sets.some(({ description }) => description)) this.tools.push(this.loader());
  }

  offered(messages: readonly Message[]): Tool[] {
    const calls = messages.flatMap((message) => (message.role === "assistant" ? message.calls : []));
    const isLoaded = (set: ToolSet): boolean =>
      calls.some(
        (call) => owns(set, call.name) || (call.name === LOAD && call.arguments.includes(`"${set.name}"`)),
      ) ||
      (set.isWanted?.(messages) ?? false);
    return [...this.tools, ...this.sets.filter(isLoaded).flatMap((set) => set.known())];
  }

  async find(name: string): Promise<Tool> {
    const set = this.sets.find((candidate) => owns(candidate, name));
    const tools = [...this.tools, ...((await set?.load(this.scope.signal)) ?? [])];
    const tool = tools.find((candidate) => candidate.name === name);
    if (tool) return tool;
    throw new UserError(
      `there is no tool ${name}. Use one of: ${tools.map((other) => other.name).join(", ")}.`,
    );
  }

  private loader(): Tool {
    const listed = this.sets.flatMap(({ name, description }) =>
      description ? [`${name} (${description})`] : [],
    );
    return defineTool({
      name: LOAD,
      description: `Get more tools: ${listed.join(", ")}.`,
      parameters: loaderParameters,
      repeatable: true,
      run: async ({ name }, { signal }) => {
        const set = this.sets.find((candidate) => candidate.name === name);
        if (!set) throw new UserError(`there is no ${name}. Choose from: ${listed.join(", ")}.`);
        return `You now have: ${(await set.load(signal)).map((tool) => tool.name).join(", ")}.`;
      },
    });
  }
}

const loaderParameters = z.object({ name: z.string() });

function owns(set: ToolSet, toolName: string): boolean {
  return toolName === set.name || toolName.startsWith(`${set.name}__`);
}
