import type { Uses } from "../chat/core.ts";
import type { CommandContext, CommandResult } from "../chat/feature.ts";
import { waitingIn } from "../chat/inbox.ts";

const LOOK_EVERY_MS = 250;

/**
 * A chat's commands run in order, so a /stop would wait behind a slow gate. This looks ahead for one.
 * The command stays in the inbox meanwhile, and so survives a crash.
 */
export async function untilStop(
  { store, log }: Uses<"log" | "store">,
  { conversation, signal }: CommandContext,
  work: (signal: AbortSignal) => Promise<CommandResult>,
  onStopped: () => void,
): Promise<CommandResult> {
  const stopper = new AbortController();
  signal.addEventListener("abort", () => stopper.abort());
  const look = async (): Promise<void> => {
    const waiting = await waitingIn(store.db, conversation.id);
    if (waiting.some(({ content }) => content.kind === "command" && content.name === "stop")) stopper.abort();
  };
  const timer = setInterval(
    () => look().catch((err: unknown) => log.error({ err }, "could not look for /stop")),
    LOOK_EVERY_MS,
  );
  try {
    return await work(stopper.signal);
  } catch (error) {
    if (!stopper.signal.aborted) throw error;
    if (!signal.aborted) onStopped();
    return "Stopped checking the gates. The run stays where it was.";
  } finally {
    clearInterval(timer);
  }
}
