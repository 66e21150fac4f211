import { basename } from "node:path";
import { UserError } from "../../base/errors.ts";
import { WEB } from "../../chat/accounts.ts";
import type { Address, ChannelHost, Outgoing } from "../../chat/channel.ts";
import { loadConversation } from "../../chat/conversations.ts";
import type { Uses } from "../../chat/core.ts";
import { saveUpload } from "../../chat/uploads.ts";
import type { LiveEvents } from "../../server/events.ts";
import { addWebMessage, type WebChannel, webChatOf } from "../../server/web-messages.ts";
import { literal } from "../../text/strings.ts";
import { attachmentKind } from "../attachment-kind.ts";

/** To deliver is to store, so a reply waits for the next page that opens. Files go into the space's files/. */
export function createWebChannel(
  { store, workspace }: Uses<"store" | "workspace">,
  events: LiveEvents,
): WebChannel {
  let host: ChannelHost | undefined;
  const idOf = ({ chat }: Address): string => webChatOf({ id: chat, space: "" }).id;

  async function deliver(address: Address, message: Outgoing, nonce: string): Promise<string> {
    const chat = await loadConversation(store.db, idOf(address));
    let { text } = message;
    const files: string[] = [];
    for (const { name, bytes } of message.files ?? []) {
      try {
        files.push(await saveUpload(workspace, chat.space, name, Buffer.from(bytes)));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        text += `\n\n${literal(`${name} could not be attached. ${error.message}`)}`;
      }
    }
    const { id } = await addWebMessage(store.db, chat, nonce, {
      from: "mull",
      text,
      buttons: message.buttons ?? [],
      files,
    });
    events.publish(chat.id, { type: "stored" });
    return String(id);
  }

  return {
    name: WEB,
    async start(given): Promise<string> {
      host = given;
      return "";
    },
    stop: async () => {},
    health: () => ({ ok: true }),
    parts: (address, message) => [(nonce) => deliver(address, message, nonce)],

    async receive({ account, address, space }, id, content, uploads = []): Promise<void> {
      if (!host) throw new Error("the web channel has not started");
      const attachments = uploads.map(({ path, mime }) => ({
        ...{ kind: attachmentKind(mime, false), name: basename(path), mime },
        ref: JSON.stringify({ space, path }),
      }));
      const sender = { id: account, name: "Operator" };
      await host.receive([
        { id, address, sender, content: { ...content, ...(uploads.length > 0 && { attachments }) } },
      ]);
    },

    async download({ ref }): Promise<Uint8Array> {
      const { space, path } = JSON.parse(ref);
      const file = workspace.jail(space).read(path);
      if (!file) throw new UserError("It has been removed.");
      return file.bytes;
    },

    preview(address) {
      const topic = idOf(address);
      events.publish(topic, { type: "state", isWorking: true });
      return {
        text: (text) => events.publish(topic, { type: "preview", text }),
        progress: (line) => events.publish(topic, { type: "progress", line }),
        end: () => events.publish(topic, { type: "state", isWorking: false }),
      };
    },
  };
}
