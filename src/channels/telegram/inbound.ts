import * as z from "zod";
import type { Inbound, InboundContent } from "../../chat/channel.ts";
import { messageKey } from "./api.ts";

const userSchema = z.object({
  id: z.number(),
  is_bot: z.boolean().optional(),
  first_name: z.string().default(""),
  last_name: z.string().optional(),
});
const chatSchema = z.object({ id: z.number(), type: z.string() });
const messageSchema = z.looseObject({
  message_id: z.number(),
  chat: chatSchema,
  from: userSchema.optional(),
  text: z.string().optional(),
  entities: z
    .array(z.object({ offset: z.number(), length: z.number(), url: z.string().optional() }))
    .optional(),
  reply_to_message: z
    .object({ message_id: z.number(), text: z.string().optional(), caption: z.string().optional() })
    .optional(),
});
const updateSchema = z.object({
  message: messageSchema.optional(),
  callback_query: z
    .object({
      id: z.string(),
      from: userSchema,
      data: z.string().optional(),
      message: z.object({ chat: chatSchema }).optional(),
    })
    .optional(),
});

type Message = z.output<typeof messageSchema>;

export interface BotIdentity {
  id: string;
  username: string;
}

/** In order, since an animation is also a document. Anything else is a service message, such as a pin. */
const UNSUPPORTED = Object.entries({
  photo: "a photo",
  animation: "an animation",
  document: "a file",
  voice: "a voice message",
  audio: "an audio file",
  video: "a video",
  video_note: "a video message",
  sticker: "a sticker",
  location: "a location",
  contact: "a contact",
  poll: "a poll",
  dice: "a dice roll",
  story: "a story",
  checklist: "a checklist",
  rich_message: "a rich message",
});

/** The address behind a link's label is not in the text. */
function withLinks(text: string, entities: Message["entities"] = []): string {
  return entities.reduceRight((result, { offset, length, url }) => {
    const end = offset + length;
    return url ? `${result.slice(0, end)} (${url})${result.slice(end)}` : result;
  }, text);
}

function contentOf(message: Message, bot: BotIdentity): InboundContent | undefined {
  if (message.text === undefined) {
    const what = UNSUPPORTED.find(([field]) => field in message)?.[1];
    return what ? { kind: "unsupported", what } : undefined;
  }
  const text = withLinks(message.text, message.entities).replace(/^(\/\w+)@(\w+)/, (whole, command, name) =>
    name.toLowerCase() === bot.username.toLowerCase() ? command : whole,
  );
  const replied = message.reply_to_message;
  return {
    kind: "message",
    text,
    ...(replied && {
      replyTo: { id: messageKey(bot.id, replied.message_id), text: replied.text ?? replied.caption ?? "" },
    }),
    ...(("forward_origin" in message || "via_bot" in message) && { forwarded: true }),
  };
}

/**
 * Undefined for an update that is not for Mull, and a ZodError for one of an unknown shape.
 * Ids leave out `update_id`, which starts again at random after an idle week.
 */
export function toInbound(update: unknown, bot: BotIdentity): Inbound | undefined {
  const { message, callback_query: query } = updateSchema.parse(update, { jitless: true });
  const chat = (message ?? query?.message)?.chat;
  const from = (message ?? query)?.from;
  if (chat?.type !== "private" || !from || from.is_bot) return undefined;
  const origin = {
    address: { chat: String(chat.id) },
    sender: { id: String(from.id), name: [from.first_name, from.last_name].filter(Boolean).join(" ") },
  };
  if (query?.data) {
    return { id: `${bot.id}:button:${query.id}`, ...origin, content: { kind: "button", data: query.data } };
  }
  const content = message && contentOf(message, bot);
  return content && { id: `${bot.id}:${chat.id}:${message.message_id}`, ...origin, content };
}
