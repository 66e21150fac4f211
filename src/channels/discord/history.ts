import { type Client, Routes, SnowflakeUtil } from "discord.js";
import * as z from "zod";
import type { Log } from "../../base/log.ts";
import { DAY, MINUTE } from "../../base/time.ts";
import type { KnownChat } from "../../chat/channel.ts";
import { isAddressed, isFromPerson } from "./inbound.ts";
import { channelOf } from "./outbound.ts";
import { type Message, messageSchema } from "./payloads.ts";

/** For clocks that differ, and for messages that had arrived but were not yet stored. */
const MARGIN_MS = 10 * MINUTE;
/** The inbox knows a duplicate for seven days. Anything older could be answered twice. */
const LONGEST_REACH_MS = 6 * DAY;
const PAGE = 100;
const MAX_PAGES = 20;

/** The messages that Mull may have missed in a chat, oldest first. Some will be duplicates. */
export async function missedIn(
  client: Client,
  { address, activeAt }: KnownChat,
  log: Log,
): Promise<Message[]> {
  const timestamp = Math.max(activeAt - MARGIN_MS, Date.now() - LONGEST_REACH_MS);
  let after = String(SnowflakeUtil.generate({ timestamp }));
  let hasJoined = false;
  const missed: Message[] = [];
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const query = new URLSearchParams({ after, limit: String(PAGE) });
    const answer = await client.rest.get(Routes.channelMessages(channelOf(address)), { query });
    const page = z.array(z.looseObject({ id: z.string() })).parse(answer);
    for (const raw of page.toReversed()) {
      after = raw.id;
      const message = messageSchema.safeParse({ ...raw, guild_id: address.organisation }).data;
      if (!message) continue;
      // Talk from before Mull joined a thread was dropped unrecorded, so the inbox would take it as new.
      hasJoined ||=
        message.author.id === client.user?.id ||
        (isFromPerson(message) && isAddressed(client, message)) ||
        SnowflakeUtil.timestampFrom(message.id) > activeAt;
      if (hasJoined) missed.push(message);
    }
    if (page.length < PAGE) return missed;
  }
  log.warn(
    { chat: channelOf(address), read: PAGE * MAX_PAGES },
    "Stopped catching up on a busy Discord chat",
  );
  return missed;
}
