import type { StreamEvent } from "../../api/events.ts";
import type { ChatMessage } from "../../api/types.ts";

export interface ChatState {
  /** Those that came since the page opened, oldest first. */
  messages: ChatMessage[];
  preview: string;
  progress: string;
  isWorking: boolean;
  isOnline: boolean;
}

export const IDLE: ChatState = { messages: [], preview: "", progress: "", isWorking: false, isOnline: true };

export function advance(state: ChatState, event: StreamEvent): ChatState {
  switch (event.type) {
    case "connection":
      return { ...state, isOnline: event.isOnline };
    case "state": {
      if (event.isWorking) return state.isWorking ? state : { ...state, isWorking: true, preview: "" };
      // A run ends just before its reply comes, and the preview bridges that gap.
      const isAnswered = state.messages.at(-1)?.from === "mull";
      return { ...state, isWorking: false, progress: "", preview: isAnswered ? "" : state.preview };
    }
    case "preview":
      return { ...state, preview: event.text, progress: "" };
    case "progress":
      return { ...state, progress: event.line };
    case "message": {
      const { message } = event;
      if (state.messages.some(({ id }) => id === message.id)) return state;
      const messages = [...state.messages, message].sort((one, other) => one.id - other.id);
      return { ...state, messages, preview: message.from === "mull" ? "" : state.preview };
    }
  }
}
