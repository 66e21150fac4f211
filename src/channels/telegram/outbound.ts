import { InputFile } from "grammy";
import type { InlineKeyboardMarkup, Message } from "grammy/types";
import type { Log } from "../../base/log.ts";
import { literal } from "../../base/text.ts";
import {
  type Address,
  type Button,
  DeliveryError,
  type Outgoing,
  type OutgoingFile,
  type Part,
} from "../../chat/channel.ts";
import { type Clients, describeFault, isRefusal, messageKey, retryAfterMs } from "./api.ts";
import { type Formatted, formatForTelegram } from "./format.ts";

const MAX_FILE_BYTES = 50 * 2 ** 20;
const BUTTONS_PER_ROW = 3;
const CHAT_IS_GONE = /chat not found|user not found|thread not found|deactivated|PEER_ID_INVALID/i;

export interface Sending {
  clients: Clients;
  botId: string;
  log: Log;
}

function isGone(error: unknown): boolean {
  return isRefusal(error, 403) || (isRefusal(error, 400) && CHAT_IS_GONE.test(error.description));
}

/** Always a new error, since grammy's carry the message's text and the token. */
function deliveryFault(error: unknown): Error {
  const reason = describeFault(error);
  if (isRefusal(error, 429)) return new DeliveryError("wait", reason, retryAfterMs(error));
  if (isGone(error)) return new DeliveryError("unreachable", reason);
  if (isRefusal(error, 400, 413)) return new DeliveryError("rejected", reason);
  return new Error(reason);
}

function keyboard(buttons: Button[]): InlineKeyboardMarkup | undefined {
  if (buttons.length === 0) return undefined;
  const keys = buttons.map(({ label, data }) => ({ text: label, callback_data: data }));
  const rows = Array.from({ length: Math.ceil(keys.length / BUTTONS_PER_ROW) }, (_, row) =>
    keys.slice(row * BUTTONS_PER_ROW, (row + 1) * BUTTONS_PER_ROW),
  );
  return { inline_keyboard: rows };
}

async function sendText(
  { clients, log }: Sending,
  to: Address,
  text: Formatted,
  buttons: Button[],
): Promise<Message> {
  const options = { link_preview_options: { is_disabled: true }, reply_markup: keyboard(buttons) };
  try {
    return await clients.send.sendMessage(Number(to.chat), text.html, { ...options, parse_mode: "HTML" });
  } catch (error) {
    // A 400 means that nothing was sent, so the plain text cannot be a duplicate.
    if (!isRefusal(error, 400) || isGone(error)) throw error;
    log.warn("Telegram refused a formatted message, so it goes as plain text");
    return await clients.send.sendMessage(Number(to.chat), text.plain, options);
  }
}

function sendFile({ clients }: Sending, to: Address, file: OutgoingFile): Promise<Message> {
  // grammy puts the name into a header unquoted.
  const name = file.name.replace(/[\p{Cc}";\\/]/gu, "_");
  return clients.upload.sendDocument(Number(to.chat), new InputFile(file.bytes, name));
}

/** What to say in place of a file that Telegram would refuse. */
function excuseFor({ name, bytes }: OutgoingFile): string | undefined {
  if (bytes.length === 0) return `${literal(name)} is empty, and Telegram does not take empty files.`;
  if (bytes.length > MAX_FILE_BYTES) return `${literal(name)} is over Telegram's limit of 50 MB.`;
  return undefined;
}

export function partsOf(sending: Sending, to: Address, { text, buttons = [], files = [] }: Outgoing): Part[] {
  const texts = [text, ...files.flatMap((file) => excuseFor(file) ?? [])].flatMap(formatForTelegram);
  // Buttons need a message to hang from.
  if (texts.length === 0 && buttons.length > 0) texts.push({ html: "…", plain: "…" });
  const part = (send: () => Promise<Message>): Part => {
    return async () => {
      try {
        return messageKey(sending.botId, (await send()).message_id);
      } catch (error) {
        throw deliveryFault(error);
      }
    };
  };
  return [
    ...texts.map((one, index) =>
      part(() => sendText(sending, to, one, index === texts.length - 1 ? buttons : [])),
    ),
    ...files.filter((file) => !excuseFor(file)).map((file) => part(() => sendFile(sending, to, file))),
  ];
}
