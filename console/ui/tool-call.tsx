import type { VNode } from "preact";
import type { Message } from "../api/types.ts";

export interface ToolCall {
  key: string;
  name: string;
  arguments: [name: string, value: string][];
  result: string | undefined;
  run: string | null;
  at: number;
}

function argumentsIn(json: string): ToolCall["arguments"] {
  try {
    return Object.entries(JSON.parse(json)).map(([name, value]) => [
      name,
      typeof value === "string" ? value : JSON.stringify(value),
    ]);
  } catch {
    return [["arguments", json]];
  }
}

/** The calls of one of `messages`, which are oldest first. Some models use a call's id again in a later step. */
export function callsOf({ id, calls, run, at }: Message, messages: Message[]): ToolCall[] {
  return calls.map((call) => ({
    ...{ key: `${id} ${call.id}`, name: call.name, run, at },
    arguments: argumentsIn(call.arguments),
    result: messages.find((later) => later.id > id && later.callId === call.id)?.text,
  }));
}

export function Arguments({ call }: { call: ToolCall }): VNode | null {
  if (call.arguments.length === 0) return null;
  return (
    <dl class="arguments block">
      {call.arguments.flatMap(([name, value]) => [
        <dt key={`name ${name}`} class="muted">
          {name}
        </dt>,
        <dd key={`value ${name}`} class="verbatim">
          {value}
        </dd>,
      ])}
    </dl>
  );
}
