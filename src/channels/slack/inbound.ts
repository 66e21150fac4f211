import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { SECOND } from "../../base/time.ts";
import type { CommandSummary, Inbound, InboundContent } from "../../chat/channel.ts";
import type { BotIdentity } from "./api.ts";
import type { Directory } from "./directory.ts";
import { toAttachment } from "./files.ts";
import {
  type Command,
  commandSchema,
  eventSchema,
  type Message,
  messageSchema,
  type Press,
  pressSchema,
} from "./payloads.ts";
import { toPlainText } from "./plain-text.ts";

/** Slack wants its acknowledgement within three seconds, so an event goes on without a name that is late. */
const LOOKUPS_WITHIN_MS = 1200;
/** Every other subtype is an edit, a deletion, a bot's post or a notice such as a join. */
const SPOKEN_SUBTYPES = [undefined, "file_share", "thread_broadcast", "me_message"];
const NOT_HERE = "I'm not in this chat. Invite me to it, or send me a direct message.";
const NOT_SURE = "Slack did not tell me which chat this is. Try again, or send it as a message, as in !help.";

type MessageContent = Extract<InboundContent, { kind: "message" }>;

/** With neither, the envelope is not for Mull. */
export interface Translation {
  event?: Inbound;
  /** An answer that only the sender sees. */
  notice?: string;
}

export function isDirect(chat: string): boolean {
  return chat.startsWith("D");
}

/** A directory whose answers all come by one deadline. A late answer is still cached for the next event. */
function withDeadline(directory: Directory): Directory {
  const deadline = sleep(LOOKUPS_WITHIN_MS, undefined, { ref: false });
  return {
    person: (id) => Promise.race([directory.person(id), deadline]),
    chat: (id) => Promise.race([directory.chat(id), deadline]),
    threadRoot: (chat, thread) => Promise.race([directory.threadRoot(chat, thread), deadline]),
  };
}

function plain(text: string, directory: Directory): Promise<string> {
  return toPlainText(text, async (target) => {
    const id = target.slice(1);
    return target.startsWith("@") ? (await directory.person(id))?.name : (await directory.chat(id))?.title;
  });
}

/** Rejects with a ZodError for an envelope of an unknown shape. */
export type Translate = (type: string, body: unknown) => Promise<Translation>;

export function createTranslator(
  bot: BotIdentity,
  slackDirectory: Directory,
  commands: readonly CommandSummary[],
): Translate {
  const joinedThreads = new LRUCache<string, true>({ max: 1000 });
  const mention = new RegExp(`<@${bot.userId}(?:\\|[^<>]*)?>`);
  const addressing = new RegExp(`^\\s*${mention.source}[,:]?|${mention.source}\\s*$`, "g");

  async function originOf(
    directory: Directory,
    user: string,
    chat: string,
    thread?: string,
  ): Promise<Omit<Inbound, "id" | "content">> {
    const [person, place] = await Promise.all([
      directory.person(user),
      isDirect(chat) ? undefined : directory.chat(chat),
    ]);
    return {
      address: { chat, thread, organisation: bot.teamId },
      sender: { id: user, name: person?.name ?? user, timeZone: person?.timeZone },
      group: isDirect(chat) ? undefined : { id: chat, title: place?.title ?? chat },
    };
  }

  async function fromMessage(message: Message): Promise<Inbound | undefined> {
    const { channel, user, ts, thread_ts: thread } = message;
    const isAddressed =
      isDirect(channel) || mention.test(message.text) || message.parent_user_id === bot.userId;
    // A message that opens with a mention of someone else is for them, also in a thread that Mull follows.
    if (!isAddressed && (!thread || /^\s*<(@|!subteam)/.test(message.text))) return undefined;
    const directory = withDeadline(slackDirectory);
    const [origin, said, root] = await Promise.all([
      originOf(directory, user, channel, isDirect(channel) ? thread : (thread ?? ts)),
      contentOf(message, directory),
      isAddressed ? unseenRoot(message, directory) : undefined,
    ]);
    const content: MessageContent = { replyTo: root, ...said, ...(!isAddressed && { overheard: true }) };
    if (!content.text && !content.attachments && !content.replyTo) {
      if (!isAddressed) return undefined;
      content.text = "/help";
    }
    // One post arrives as a message, as a mention, and again on each retry. Only its timestamp is common to all.
    return { id: `${channel}:${ts}`, ...origin, sentAt: Number(ts) * SECOND, content };
  }

  /** A shared message is a quotation beside the person's own words, and forwarded text without them. */
  async function contentOf(
    { text, files, attachments }: Message,
    directory: Directory,
  ): Promise<MessageContent> {
    const shares = attachments.filter(({ is_share, is_msg_unfurl }) => is_share || is_msg_unfurl);
    const [own, shared] = await Promise.all([
      plain(text.replace(addressing, "").trim(), directory),
      plain(shares.flatMap((share) => share.text ?? []).join("\n\n"), directory),
    ]);
    // Beside the person's own words, a shared clip's transcript would be taken for more of them.
    const theirs = shares
      .flatMap((share) => share.files)
      .map((file) => (own ? { ...file, subtype: null } : file));
    const attached = [...files, ...theirs].map(toAttachment);
    const said: MessageContent = {
      kind: "message",
      text: own,
      ...(attached.length > 0 && { attachments: attached }),
    };
    if (shares.length === 0) return said;
    if (!own) return { ...said, text: shared, forwarded: true };
    return { ...said, replyTo: { id: shares[0]?.ts ?? "", text: shared } };
  }

  /** Until Mull has spoken in a thread, a message there answers the thread's first one. */
  async function unseenRoot(
    { channel, thread_ts: thread }: Message,
    directory: Directory,
  ): Promise<MessageContent["replyTo"]> {
    const key = `${channel}:${thread}`;
    if (!thread || joinedThreads.get(key)) return undefined;
    const root = await directory.threadRoot(channel, thread);
    if (!root) return undefined;
    // Slack lists a bot under either of its ids.
    if (!root.reply_users.some((id) => id === bot.userId || id === bot.botId))
      return { id: thread, text: await plain(root.text, directory) };
    joinedThreads.set(key, true);
    return undefined;
  }

  async function fromCommand({ channel_id: chat, user_id: user, ...command }: Command): Promise<Translation> {
    const directory = withDeadline(slackDirectory);
    const [origin, place, typed] = await Promise.all([
      originOf(directory, user, chat),
      directory.chat(chat),
      plain(command.text.trim(), directory),
    ]);
    // Slack offers the command everywhere, also in other people's direct messages.
    if (place?.isClosed) return { notice: NOT_HERE };
    // Taken for a private chat, two people's direct messages would put the second in the space of the first.
    if (!place && isDirect(chat)) return { notice: NOT_SURE };
    const line = typed || "help";
    const word = line.split(/\s/, 1)[0]?.toLowerCase();
    // `claim` is in no menu.
    const isCommand = word === "claim" || commands.some(({ name }) => name === word);
    const content: MessageContent = { kind: "message", text: isCommand ? `/${line}` : line };
    return { event: { id: `command:${command.trigger_id}`, ...origin, content } };
  }

  async function fromPress({ user, channel, message, actions: [action] }: Press): Promise<Inbound> {
    // A message that has replies names itself as their thread, but is not in it.
    const thread = message.thread_ts === message.ts ? undefined : message.thread_ts;
    return {
      id: `button:${channel.id}:${user.id}:${action.action_ts}`,
      ...(await originOf(withDeadline(slackDirectory), user.id, channel.id, thread)),
      content: { kind: "button", data: action.value },
    };
  }

  return async (type, body) => {
    if (type === "slash_commands") return fromCommand(commandSchema.parse(body));
    if (type === "interactive") return { event: await fromPress(pressSchema.parse(body)) };
    if (type !== "events_api") return {};
    const { event } = eventSchema.parse(body);
    const isSpoken =
      ["message", "app_mention"].includes(event.type) && SPOKEN_SUBTYPES.includes(event.subtype);
    const isPerson = !event.bot_id && event.user !== bot.userId && event.user !== "USLACKBOT";
    return isSpoken && isPerson && !event.edited
      ? { event: await fromMessage(messageSchema.parse(event)) }
      : {};
  };
}
