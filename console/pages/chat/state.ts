import type { StreamEvent } from "../../api/events.ts";
import type { ChatMessage } from "../../api/types.ts";

/** A message, with the tool calls that were seen on the way to it. */
export type Entry = ChatMessage & { steps?: string[] };

export interface ChatState {
  entries: Entry[];
  preview: string;
  steps: string[];
  isWorking: boolean;
  isOnline: boolean;
}

export const IDLE: ChatState = { entries: [], preview: "", steps: [], isWorking: false, isOnline: true };

export function advance(state: ChatState, event: StreamEvent): ChatState {
  switch (event.type) {
    case "connection":
      return { ...state, isOnline: event.isOnline };
    case "state":
      if (!event.isWorking) {
        // The run ends just before its reply comes, and the preview bridges that gap.
        const isAnswered = state.entries.at(-1)?.from === "mull";
        return { ...state, isWorking: false, preview: isAnswered ? "" : state.preview };
      }
      return state.isWorking ? state : { ...state, isWorking: true, preview: "", steps: [] };
    case "preview":
      return { ...state, preview: event.text };
    case "progress":
      return { ...state, steps: [...state.steps, event.line] };
    case "message": {
      const { message } = event;
      if (state.entries.some(({ id }) => id === message.id)) return state;
      const isReply = message.from === "mull";
      const entry = isReply ? { ...message, steps: state.steps } : message;
      const entries = [...state.entries, entry].sort((one, other) => one.id - other.id);
      return isReply ? { ...state, entries, preview: "", steps: [] } : { ...state, entries };
    }
  }
}
