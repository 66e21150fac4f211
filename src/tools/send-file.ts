import { basename } from "node:path";
import * as z from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { loadConversation } from "../chat/conversations.ts";
import type { Outbox } from "../chat/outbox.ts";
import type { Store } from "../store/store.ts";
import { cleanPath } from "../workspace/paths.ts";
import { existingFile } from "./files.ts";

export function sendFileTool(store: Store, outbox: Outbox): Tool {
  return defineTool({
    name: "send_file",
    description: "Send a file to the chat.",
    parameters: z.object({ path: z.string() }),
    effects: { outlivesRun: true, isRepeatable: true },
    run: async (args, { draft, conversation, key }) => {
      const path = cleanPath(args.path);
      const { bytes } = existingFile(draft, path);
      if (bytes.length === 0) throw new UserError(`${path} is empty, and chats take no empty files.`);
      const files = [{ name: basename(path), bytes }];
      await outbox.send(await loadConversation(store.db, conversation), { text: "", files }, key);
      return `Sent ${path}.`;
    },
  });
}
