import type { ModelRequest, ToolCall } from "./model.ts";

/** One wire format, bound to one model. Timeouts, retries, fallback and hiding thoughts happen above it. */
export interface Driver {
  /**
   * Streams one answer, and calls `onText` on every sign of life with the text that it adds.
   * The messages are ones that strict servers take, and hold no other provider's `replay`.
   * Resolves with nothing if the stream ends early. Throws a ModelError, which failures.ts can word.
   */
  answer(request: ModelRequest, onText: (piece: string) => void): Promise<Answer | undefined>;
}

export interface Answer {
  ending: "complete" | "truncated" | "filtered";
  tokens: { input?: number | null; cached?: number | null; output?: number | null };
  calls: ToolCall[];
  /** Plain JSON that the provider wants back with this message. */
  replay: unknown;
}
