import * as z from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { loadConversation } from "../chat/conversations.ts";
import type { Outbox } from "../chat/outbox.ts";
import { ModelError } from "../model/model.ts";
import type { Models } from "../model/models.ts";
import type { Store } from "../store/store.ts";

/** OpenAI's limit for one request. */
const MOST_CHARACTERS = 4096;

export function speakTool(store: Store, outbox: Outbox, models: Models): Tool {
  return defineTool({
    name: "speak",
    description: "Send a voice note, if asked to.",
    parameters: z.object({ text: z.string() }),
    effects: { outlivesRun: true, isRepeatable: true },
    isOffered: () => models.speak !== undefined,
    run: async ({ text }, { conversation, key, signal }) => {
      if (!models.speak) throw new UserError("No model is set up to speak.");
      if (text.trim() === "" || text.length > MOST_CHARACTERS)
        throw new UserError(`A voice note takes 1 to ${MOST_CHARACTERS} characters.`);
      const bytes = await models.speak(text, signal).catch((error: unknown) => {
        throw error instanceof ModelError ? new UserError(error.message) : error;
      });
      const files = [{ name: "voice.ogg", bytes, voice: true }];
      await outbox.send(await loadConversation(store.db, conversation), { text: "", files }, key);
      return "Sent the voice note.";
    },
  });
}
