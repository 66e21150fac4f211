import { ChannelType, type Client, MessageType, SnowflakeUtil } from "discord.js";
import type { Attachment, Inbound, InboundContent } from "../../chat/channel.ts";
import { attachmentKind } from "../attachment-kind.ts";
import { MORE } from "./menu.ts";
import { type Body, bodyOf, type Interaction, type Member, type Message, type User } from "./payloads.ts";

/** Without the privileged intent, Discord empties a reply whose ping is off, and a mention of the bot's role. */
const HIDDEN = "a message that Discord hides from me because it doesn't @mention my user";

function nameOf(user: User, member: Member | undefined): string {
  return member?.nick ?? user.global_name ?? user.username;
}

async function placeOf(
  client: Client,
  { channel_id: id, guild_id: organisation }: Message | Interaction,
): Promise<Pick<Inbound, "address" | "group">> {
  if (!organisation) return { address: { chat: id } };
  const channel = await client.channels.fetch(id);
  const parent = channel?.isThread() ? channel.parentId : null;
  // Not everyone in a channel may read its private threads, so each is a group with a space of its own.
  const chat = parent && channel?.type !== ChannelType.PrivateThread ? parent : id;
  const guild = client.guilds.cache.get(organisation);
  const title = [`#${guild?.channels.cache.get(chat)?.name ?? chat}`, guild?.name]
    .filter(Boolean)
    .join(" in ");
  return { address: { chat, ...(parent && { thread: id }), organisation }, group: { id: chat, title } };
}

/** The bot's user, and the role that Discord made for it, which people often pick by mistake. */
function ownIds(client: Client, { guild_id = "" }: Message): string[] {
  const user = client.user?.id ?? "";
  const role = client.guilds.cache.get(guild_id)?.roles.cache.find(({ tags }) => tags?.botId === user);
  return role ? [user, role.id] : [user];
}

export function isAddressed(client: Client, message: Message): boolean {
  const { guild_id, mentions, mention_roles, referenced_message } = message;
  const named = [...mentions.map(({ id }) => id), ...mention_roles, referenced_message?.author.id];
  return !guild_id || ownIds(client, message).some((id) => named.includes(id));
}

/** It opens with a mention or answers another member, so it is for them, also in a thread that Mull follows. */
function isForAnother({ content, author, referenced_message: replied }: Message): boolean {
  return /^\s*<@/.test(content) || (replied?.author.id ?? author.id) !== author.id;
}

export function isFromPerson({ author, webhook_id, type }: Message): boolean {
  return !author.bot && !webhook_id && (type === MessageType.Default || type === MessageType.Reply);
}

function readable(client: Client, message: Message, { content, mentions }: Body): string {
  const guild = client.guilds.cache.get(message.guild_id ?? "");
  const own = new RegExp(`<@[!&]?(?:${ownIds(client, message).join("|")})>[,:]? ?`, "g");
  return (content.replace(own, "").trim() || content)
    .replace(/<a?(:\w+:)\d+>/g, "$1")
    .replace(/<(@!?|@&|#)(\d+)>/g, (_, sign, id) => {
      if (sign === "#") return `#${guild?.channels.cache.get(id)?.name ?? "unknown-channel"}`;
      if (sign === "@&") return `@${guild?.roles.cache.get(id)?.name ?? "unknown-role"}`;
      const user = mentions.find((mentioned) => mentioned.id === id);
      return `@${user ? nameOf(user, user.member) : "unknown-user"}`;
    });
}

/** An attachment's address expires, so the reference names its message instead. */
function attachmentsOf(message: Message): Attachment[] {
  return bodyOf(message).attachments.map(({ id, filename, content_type, size, waveform }) => {
    const [mime = content_type] = content_type.split(";");
    const kind = attachmentKind(mime, Boolean(waveform));
    return { kind, name: filename, mime, size, ref: `${message.channel_id}/${message.id}/${id}` };
  });
}

function contentOf(client: Client, message: Message, overheard: boolean): InboundContent | undefined {
  const body = bodyOf(message);
  const text = readable(client, message, body).replace(/^\/mull\s+(?=[a-z])/i, "/");
  const attachments = attachmentsOf(message);
  if (!text && attachments.length === 0) {
    if (overheard) return undefined;
    if (body.sticker_items.length > 0) return { kind: "unsupported", what: "a sticker" };
    if (body.poll) return { kind: "unsupported", what: "a poll" };
    return { kind: "unsupported", what: body === message && message.guild_id ? HIDDEN : "that message" };
  }
  const replied = message.referenced_message;
  return {
    kind: "message",
    text,
    ...(replied && { replyTo: { id: replied.id, text: readable(client, message, replied) } }),
    ...(body !== message && { forwarded: true }),
    ...(attachments.length > 0 && { attachments }),
    ...(overheard && { overheard }),
  };
}

/** Undefined for a message that is not for Mull. */
export async function fromMessage(
  client: Client,
  message: Message,
  mayOverhear: boolean,
): Promise<Inbound | undefined> {
  const overheard = !isAddressed(client, message);
  if (!isFromPerson(message) || (overheard && (!mayOverhear || isForAnother(message)))) return undefined;
  const place = await placeOf(client, message);
  if (overheard && !place.address.thread) return undefined;
  const content = contentOf(client, message, overheard);
  const sender = { id: message.author.id, name: nameOf(message.author, message.member) };
  const sentAt = SnowflakeUtil.timestampFrom(message.id);
  return content && { id: message.id, ...place, sender, sentAt, content };
}

/** Such as `/undo 3` for `/mull undo text:3`. */
export function commandIn({ data }: Interaction): string | undefined {
  const [subcommand] = data.options;
  if (data.name !== "mull" || !subcommand) return undefined;
  const values = Object.fromEntries(subcommand.options.map(({ name, value }) => [name, value]));
  const name = subcommand.name === MORE ? values.command?.replace(/^\//, "") : subcommand.name;
  return `/${name} ${values.text ?? ""}`.trim();
}

export async function fromInteraction(
  client: Client,
  interaction: Interaction,
): Promise<Inbound | undefined> {
  const { id, member, data } = interaction;
  const user = member?.user ?? interaction.user;
  const text = commandIn(interaction);
  if (!user || !(text || data.custom_id)) return undefined;
  return {
    id,
    ...(await placeOf(client, interaction)),
    sender: { id: user.id, name: nameOf(user, member) },
    content: text ? { kind: "message", text } : { kind: "button", data: data.custom_id ?? "" },
  };
}
