import { SECOND } from "../../base/time.ts";
import type { Inbound, InboundContent, Sender } from "../../chat/channel.ts";
import type { Albums } from "./albums.ts";
import { messageKey } from "./api.ts";
import { attachmentsOf } from "./files.ts";
import { type Message, type Post, type User, updateSchema } from "./update.ts";

export interface BotIdentity {
  id: string;
  username: string;
}

/** Anything else is a service message, such as a pin. */
const UNSUPPORTED = Object.entries({
  animation: "an animation",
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

/** The text without Mull's name, and whom it names: a command can be for another bot. */
function readText(message: Message, { username }: BotIdentity): { text: string; to?: "mull" | "another" } {
  const typed = withLinks(
    message.text ?? message.caption ?? "",
    message.entities ?? message.caption_entities,
  );
  // As in Telegram's privacy mode, a command that names no bot is for the one that it replies to.
  const replied = repliedTo(message)?.from;
  const implied = (replied?.is_bot && replied.username) || username;
  const [whole, command, name = implied] = /^(\/\w+)(?:@(\w+))?(?=\s|$)/.exec(typed) ?? [];
  if (whole) {
    return name.toLowerCase() === username.toLowerCase()
      ? { text: command + typed.slice(whole.length), to: "mull" }
      : { text: typed, to: "another" };
  }
  const rest = typed.replace(new RegExp(`(?<![\\w/])@${username}\\b[,:]? ?`, "gi"), "");
  if (rest === typed || message.chat.type === "private") return { text: typed };
  return { text: rest.trim() || typed, to: "mull" };
}

/** Whatever is said in a topic arrives as a reply to the service message that opened it. */
function repliedTo({ reply_to_message: replied }: Message): Post | undefined {
  return replied && !("forum_topic_created" in replied) ? replied : undefined;
}

function isForwarded(message: Message): boolean {
  return "forward_origin" in message || "via_bot" in message;
}

function isMulls(post: Post | undefined, bot: BotIdentity): boolean {
  return String(post?.from?.id) === bot.id;
}

function isForMull(message: Message, bot: BotIdentity): boolean {
  const { to } = readText(message, bot);
  if (to === "another") return false;
  return (to === "mull" && !isForwarded(message)) || isMulls(repliedTo(message), bot);
}

function contentOf(message: Message, bot: BotIdentity): InboundContent | undefined {
  const attachments = attachmentsOf(message);
  if (message.text === undefined && attachments.length === 0) {
    const what = UNSUPPORTED.find(([field]) => field in message)?.[1];
    return what ? { kind: "unsupported", what } : undefined;
  }
  const replied = repliedTo(message);
  const isOpen = message.chat.type !== "private" && !isMulls(replied, bot);
  // Mull has not seen a group's other talk, so a file that is asked about comes with the question.
  // Speech does not, since it would be taken for the asker's own words.
  if (replied && isOpen) attachments.push(...attachmentsOf(replied).filter(({ kind }) => kind !== "voice"));
  const id = replied ? messageKey(bot.id, message.chat.id, replied.message_id) : "another chat";
  const quoted = message.quote?.text ?? replied?.text ?? replied?.caption ?? "";
  const openCommand = isOpen && /^\/(\w+)(?=\s|$)/.exec(message.text ?? message.caption ?? "")?.[1];
  return {
    kind: "message",
    ...(openCommand && { openCommand: openCommand.toLowerCase() }),
    text: readText(message, bot).text,
    ...((replied || message.quote) && { replyTo: { id, text: quoted } }),
    ...(isForwarded(message) && { forwarded: true }),
    ...(attachments.length > 0 && { attachments }),
    ...(message.media_group_id && { inAlbum: true }),
  };
}

function person(user: User | undefined): Sender | undefined {
  if (!user || user.is_bot) return undefined;
  return { id: String(user.id), name: [user.first_name, user.last_name].filter(Boolean).join(" ") };
}

/** Anonymous admins and channels all have the same stand-in as `from`, so they are known by their chat. */
function senderOf(message: Message): Sender | undefined {
  const { sender_chat: chat } = message;
  if ("is_automatic_forward" in message) return undefined;
  return chat ? { id: `chat${chat.id}`, name: `${chat.title} (anonymous)` } : person(message.from);
}

function placeOf({ chat, is_topic_message, message_thread_id }: Post): Pick<Inbound, "address" | "group"> {
  const id = String(chat.id);
  return {
    // Chains of replies have thread ids too, but nothing can be sent to those.
    address: { chat: id, ...(is_topic_message && { thread: String(message_thread_id) }) },
    ...(chat.type !== "private" && { group: { id, title: chat.title } }),
  };
}

/** A group became a supergroup. */
export function movedEvent(botId: string, from: string | number, to: string | number): Inbound {
  return {
    id: `${botId}:${from}:moved`,
    address: { chat: String(from) },
    sender: { id: botId, name: "" },
    group: { id: String(from), title: "" },
    content: { kind: "moved", to: String(to) },
  };
}

/**
 * Nothing for an update that is not for Mull, and a ZodError for one of an unknown shape.
 * Ids leave out `update_id`, which starts again at random after an idle week.
 */
export function toInbound(update: unknown, bot: BotIdentity, albums: Albums): Inbound[] {
  const { message, callback_query: query } = updateSchema.parse(update, { jitless: true });
  if (query?.message && query.data) {
    const sender = person(query.from);
    const content = { kind: "button", data: query.data } as const;
    return sender ? [{ id: `${bot.id}:button:${query.id}`, ...placeOf(query.message), sender, content }] : [];
  }
  if (!message) return [];
  const { chat, migrate_from_chat_id: from, migrate_to_chat_id: to, media_group_id: album } = message;
  if (from || to) return [movedEvent(bot.id, from ?? chat.id, to ?? chat.id)];

  const sender = senderOf(message);
  const content = contentOf(message, bot);
  if (!sender || !content) return [];
  const id = messageKey(bot.id, chat.id, message.message_id);
  const event = { id, ...placeOf(message), sender, sentAt: message.date && message.date * SECOND, content };
  if (!event.group) return [event];
  if (album) return albums.add(album, event, isForMull(message, bot));
  return isForMull(message, bot) ? [event] : [];
}
