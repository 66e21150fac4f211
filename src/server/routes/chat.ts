import { newId } from "../../base/id.ts";
import { cleanPath, isWorking } from "../../workspace/paths.ts";
import type { Callers } from "../callers.ts";
import { chatStreams } from "../chat-stream.ts";
import { DONE, type Handlers, refuse } from "../handler.ts";
import { page } from "../paging.ts";
import type { Services } from "../services.ts";
import { addWebMessage, toChatMessage } from "../web-messages.ts";

export function chatHandlers(
  services: Services,
  callers: Callers,
): Handlers<"chatMessages" | "chatSend" | "chatPress" | "chatStop" | "chatEvents"> {
  const { core, web, events } = services;
  const { store, settings, workspace } = core;
  const messages = store.db.selectFrom("web_messages").selectAll();

  return {
    chatMessages: ({ caller, query }) =>
      page(messages.where("conversation", "=", caller.chat.id), ["id"], query, toChatMessage),

    async chatSend({ caller: { chat }, body: { text, id = newId(), attachments } }) {
      if (!text.trim() && attachments.length === 0) refuse(400, "The message is empty.");
      if (text.length > settings.MULL_MAX_MESSAGE_CHARS)
        refuse(413, `That is over the limit of ${settings.MULL_MAX_MESSAGE_CHARS} characters.`);
      const uploads = attachments.map(({ path, mime }) => ({ path: cleanPath(path), mime }));
      const files = uploads.map(({ path }) => path);
      const missing = files.find(
        (path) => !isWorking(path) || workspace.jail(chat.space).kind(path) !== "file",
      );
      if (missing !== undefined) refuse(400, `${missing} is not an upload in files/.`);

      const key = `${chat.id} ${id}`;
      const message = await addWebMessage(store.db, chat, key, { from: "person", text, buttons: [], files });
      events.publish(chat.id, { type: "stored" });
      await web.receive(chat, key, { kind: "message", text }, uploads);
      return message;
    },

    async chatPress({ caller, body: { data } }) {
      await web.receive(caller.chat, newId(), { kind: "button", data });
      return DONE;
    },

    async chatStop({ caller }) {
      await web.receive(caller.chat, newId(), { kind: "message", text: "/stop" });
      return DONE;
    },

    chatEvents: chatStreams(services, callers),
  };
}
