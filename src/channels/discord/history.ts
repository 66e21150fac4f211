import { type Client, PermissionFlagsBits, Routes, SnowflakeUtil } from "discord.js";
import * as z from "zod";
import type { Log } from "../../base/log.ts";
import type { KnownChat } from "../../chat/channel.ts";
import { CHATS_TO_CATCH_UP, type Gap, sinceJoining } from "../gap.ts";
import { isAddressed, isFromPerson } from "./inbound.ts";
import { channelOf } from "./outbound.ts";
import { type Message, messageSchema } from "./payloads.ts";

const PAGE = 100;
const MAX_PAGES = 20;
const TO_READ = [PermissionFlagsBits.ViewChannel, PermissionFlagsBits.ReadMessageHistory];

/**
 * By channel id. A server names the last message of each channel and open thread, so only those with news are
 * read. Discord lists no direct messages or closed threads, so of these Mull reads the ones that it knows.
 */
export function chatsToRead(client: Client, { since, known }: Gap): Map<string, KnownChat> {
  const chats = new Map(known.map((chat) => [channelOf(chat.address), chat]));
  const news: { id: string; organisation: string; at: number }[] = [];
  for (const channel of client.channels.cache.values()) {
    if (channel.isDMBased() || !channel.isTextBased()) continue;
    const { id, guildId: organisation, lastMessageId, guild } = channel;
    const at = lastMessageId ? SnowflakeUtil.timestampFrom(lastMessageId) : 0;
    const isClosed = guild.members.me && channel.permissionsFor(guild.members.me)?.has(TO_READ) === false;
    if (at < since || isClosed) chats.delete(id);
    else if (!chats.has(id)) news.push({ id, organisation, at });
  }
  for (const { id, organisation } of news.sort((one, other) => other.at - one.at).slice(0, CHATS_TO_CATCH_UP))
    chats.set(id, { address: { chat: id, organisation }, activeAt: since });
  return chats;
}

/** The messages that Mull may have missed in a chat, oldest first. */
export async function missedIn(
  client: Client,
  { address, activeAt }: KnownChat,
  since: number,
  log: Log,
): Promise<Message[]> {
  const chat = channelOf(address);
  let after = String(SnowflakeUtil.generate({ timestamp: since - 1 }));
  const messages: Message[] = [];
  for (let pages = 1; ; pages++) {
    const query = new URLSearchParams({ after, limit: String(PAGE) });
    const answer = await client.rest.get(Routes.channelMessages(chat), { query });
    const page = z.array(z.looseObject({ id: z.string() })).parse(answer);
    for (const raw of page.toReversed()) {
      after = raw.id;
      const message = messageSchema.safeParse({ ...raw, guild_id: address.organisation }).data;
      if (message) messages.push(message);
    }
    if (page.length < PAGE) break;
    if (pages < MAX_PAGES) continue;
    log.warn({ chat, read: PAGE * MAX_PAGES }, "Stopped catching up on a busy Discord chat");
    break;
  }
  return sinceJoining(
    messages,
    (message) =>
      message.author.id === client.user?.id ||
      (isFromPerson(message) && isAddressed(client, message)) ||
      SnowflakeUtil.timestampFrom(message.id) > activeAt,
  );
}
