import * as z from "zod";
import { UserError } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import {
  type AssistantMessage,
  type Message,
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type ToolCall,
  type ToolMessage,
  type Usage,
} from "../model/model.ts";
import { head } from "../text/strings.ts";
import { OUTCOME_UNKNOWN, withCompletePairs } from "./pairs.ts";
import { inSpan } from "./spans.ts";
import { type RunScope, specOf, type Tool, type ToolHook, type ToolResult } from "./tool.ts";
import { Toolbox, type Tools } from "./toolbox.ts";

export type Step = AssistantMessage | ToolMessage;

/** A run's memory of itself. If it is stored, a new loop on it carries on where the last one ended. */
export interface Transcript {
  /** What the model and the tools have done in this run. */
  readonly steps: readonly Step[];
  /** All that the model should see. Asked before each model call, so it can take in new messages. */
  messages(): Promise<Message[]>;
  record(step: Step): Promise<void>;
  /** May throw to end the run. */
  spend(usage: Usage): Promise<void>;
  /** Makes `messages` shorter, or resolves with false if it cannot. */
  shrink?(): Promise<boolean>;
  /** Stores that a call is about to do something which must not happen twice. */
  beginEffect?(key: string): Promise<void>;
  readonly effectKey?: string | null;
}

export interface Loop extends Tools {
  model: Model;
  system: string;
  hooks: readonly ToolHook[];
  scope: RunScope;
  transcript: Transcript;
  maxSteps: number;
  maxResultChars: number;
  log: Log;
  onRequest?: () => void;
  onProgress?: (text: string) => void;
  onTool?: (name: string) => void;
}

/** An answer is not recorded, so that the caller can store it together with its delivery. */
export type Outcome =
  | { kind: "answered" | "no-answer"; reply: ModelReply }
  | { kind: "ended-by-tool" | "out-of-steps" | "repeating" }
  | { kind: "waiting" };

const SAME_FAILURES = 3;

export function isFailure(result: ToolMessage): boolean {
  return result.text.startsWith("Error: ");
}

/** The one agent loop, for chats and reviews. It throws what the model throws, and the signal's reason. */
export function runLoop(loop: Loop): Promise<Outcome> {
  const { id, kind, space } = loop.scope;
  return inSpan(
    `invoke_agent ${kind}`,
    { "gen_ai.operation.name": "invoke_agent", "mull.run": id, "mull.space": space },
    () => takeSteps(loop),
    (outcome) => ({ "mull.outcome": outcome.kind }),
  );
}

async function takeSteps(loop: Loop): Promise<Outcome> {
  const { transcript, scope } = loop;
  const failures = new Map<string, number>();
  const toolbox = new Toolbox(loop, scope);
  let emptyReplies = 0;

  for (;;) {
    for (const call of unansweredCalls(transcript.steps)) {
      scope.signal.throwIfAborted();
      const result = await runCall(loop, toolbox, call, `${scope.id}-${transcript.steps.length}`);
      if (result === undefined) return { kind: "waiting" };
      const text = clip(typeof result === "string" ? result : result.content, loop.maxResultChars);
      const message: ToolMessage = { role: "tool", callId: call.id, text };
      await transcript.record(message);
      if (typeof result !== "string") return { kind: "ended-by-tool" };
      if (!isFailure(message)) continue;
      const signature = `${call.name} ${call.arguments}`;
      failures.set(signature, (failures.get(signature) ?? 0) + 1);
      if (failures.get(signature) === SAME_FAILURES) return { kind: "repeating" };
    }
    if (transcript.steps.filter(({ role }) => role === "assistant").length >= loop.maxSteps) {
      return { kind: "out-of-steps" };
    }

    const reply = await askModel(loop, toolbox);
    await transcript.spend(reply.usage);
    if (reply.message.calls.length > 0) await transcript.record(withoutCutCall(reply));
    else if (reply.message.text.trim() !== "") return { kind: "answered", reply };
    else if (++emptyReplies === 2) return { kind: "no-answer", reply };
  }
}

async function askModel(
  { model, system, scope, transcript, onRequest, onProgress }: Loop,
  toolbox: Toolbox,
): Promise<ModelReply> {
  for (;;) {
    const messages = withCompletePairs(await transcript.messages());
    scope.signal.throwIfAborted();
    onRequest?.();
    try {
      const cacheKey = `${scope.kind} ${scope.conversation}`;
      return await complete(model, {
        system,
        messages,
        tools: toolbox.offered(messages).map(specOf),
        cacheKey,
        signal: scope.signal,
        onProgress,
      });
    } catch (error) {
      const overflowed = error instanceof ModelError && error.kind === "overflow";
      if (!overflowed || !(await transcript.shrink?.())) throw error;
    }
  }
}

function complete(model: Model, request: ModelRequest): Promise<ModelReply> {
  return inSpan(
    `chat ${model.name}`,
    { "gen_ai.operation.name": "chat", "gen_ai.request.model": model.name },
    () => model.complete(request),
    ({ usage }) => ({
      "gen_ai.response.model": usage.model,
      "gen_ai.usage.input_tokens": usage.inputTokens,
      "gen_ai.usage.cache_read.input_tokens": usage.cachedTokens,
      "gen_ai.usage.output_tokens": usage.outputTokens,
    }),
  );
}

const CUT_OFF = '{"cut_off":true}';

/** Some servers close the JSON of a call that hit the token limit, so that half a file would look whole. */
function withoutCutCall({ message, truncated }: ModelReply): AssistantMessage {
  const last = message.calls.at(-1);
  return truncated && last
    ? { ...message, calls: message.calls.with(-1, { ...last, arguments: CUT_OFF }) }
    : message;
}

function unansweredCalls(steps: readonly Step[]): ToolCall[] {
  const index = steps.findLastIndex(({ role }) => role === "assistant");
  const last = steps[index];
  return last?.role === "assistant" ? last.calls.slice(steps.length - index - 1) : [];
}

/** Resolves with nothing if the call has to wait. */
async function runCall(
  { hooks, scope, transcript, log, onTool }: Loop,
  toolbox: Toolbox,
  call: ToolCall,
  key: string,
): Promise<ToolResult | undefined> {
  if (transcript.effectKey === key) return OUTCOME_UNKNOWN;
  try {
    const tool = await toolbox.find(call.name);
    const use = { tool, args: parseArguments(tool, call.arguments), context: { ...scope, key } };
    for (const hook of hooks) if ((await hook.before?.(use)) === "wait") return undefined;
    if (!tool.repeatable) await transcript.beginEffect?.(key);
    log.debug({ tool: tool.name }, "tool called");
    onTool?.(tool.name);
    const result = await inSpan(
      `execute_tool ${tool.name}`,
      { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool.name },
      async () => tool.run(use.args, use.context),
    );
    const text = typeof result === "string" ? result : result.content;
    scope.shown?.push({ tool: tool.name, args: use.args, text });
    for (const hook of hooks) await hook.after?.(use, text);
    return result;
  } catch (error) {
    scope.signal.throwIfAborted();
    if (error instanceof UserError) {
      const text = `Error: ${error.message}`;
      scope.shown?.push({ tool: call.name, args: {}, text });
      return text;
    }
    log.error({ err: error, tool: call.name }, "tool failed");
    return `Error: ${call.name} failed because of a fault on Mull's side, which is in the operator's log.`;
  }
}

function parseArguments(tool: Tool, json: string): unknown {
  if (json === CUT_OFF)
    throw new UserError("your output hit the token limit, so this call did not run. Work in smaller steps.");
  let value: unknown;
  try {
    // Models often write null for an argument that they mean to leave out.
    value = JSON.parse(json.trim() || "{}", (_, part) => part ?? undefined);
  } catch {
    throw new UserError("the arguments are not valid JSON.");
  }
  const parsed = tool.parameters.safeParse(value);
  if (!parsed.success) throw new UserError(`wrong arguments.\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

export function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${head(text, limit)}\n[Cut: ${text.length - limit} more characters.]`;
}
