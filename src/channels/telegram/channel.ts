import { setMaxListeners } from "node:events";
import type { Update } from "grammy/types";
import { UserError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import type { Address, Channel, ChannelHealth, ChannelHost, Inbound, Preview } from "../../chat/channel.ts";
import {
  createClients,
  DEFAULT_TIMEOUTS,
  describeFault,
  forGrammy,
  isWrongToken,
  type Timeouts,
  TOKEN_REFUSED,
} from "./api.ts";
import { type BotIdentity, toInbound } from "./inbound.ts";
import { partsOf } from "./outbound.ts";
import { poll } from "./poll.ts";

/** A quick reply needs no typing sign. Telegram shows one for five seconds. */
const TYPING_AFTER_MS = 300;
const TYPING_EVERY_MS = 4_500;
/** The command menu can wait until the messages that queued up have been taken. */
const MENU_AFTER_MS = 1_000;

export interface TelegramOptions {
  token: string;
  apiRoot?: string;
  log: Log;
  timeouts?: Partial<Timeouts>;
}

export function createTelegramChannel({ token, apiRoot, log, ...options }: TelegramOptions): Channel {
  const timeouts = { ...DEFAULT_TIMEOUTS, ...options.timeouts };
  const clients = createClients(token, apiRoot, timeouts);
  const botId = /^\d*/.exec(token)?.[0] ?? "";
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const signal = forGrammy(stopping.signal);
  let bot: BotIdentity | undefined;
  let health: ChannelHealth = { ok: false, reason: "Not started." };
  let polling: Promise<void> | undefined;

  /** For calls that nothing depends on. */
  function shrug(error: unknown): void {
    log.debug({ reason: describeFault(error) }, "An optional Telegram call failed");
  }

  async function identify(host: ChannelHost): Promise<BotIdentity> {
    if (bot) return bot;
    bot = { id: botId, username: (await clients.quick.getMe(signal)).username };
    const menu = host.commands.map(({ name, description }) => ({
      command: name.replace(/^\//, ""),
      description: oneLine(description, 256),
    }));
    setTimeout(() => clients.quick.setMyCommands(menu, {}, signal).catch(shrug), MENU_AFTER_MS).unref();
    return bot;
  }

  function translate(update: Update, identity: BotIdentity): Inbound | undefined {
    try {
      return toInbound(update, identity);
    } catch {
      // It would never parse, and would hold up every message behind it.
      log.warn({ update: update.update_id }, "Skipped a Telegram update of an unknown shape");
      return undefined;
    }
  }

  async function store(host: ChannelHost, updates: Update[]): Promise<void> {
    const identity = await identify(host);
    const events = updates.flatMap((update) => translate(update, identity) ?? []);
    if (events.length > 0) await host.receive(events);
    for (const { callback_query: query } of updates) {
      if (query) clients.quick.answerCallbackQuery(query.id, {}, signal).catch(shrug);
    }
  }

  async function start(host: ChannelHost): Promise<string> {
    let line: string;
    try {
      line = `Telegram: chat with @${(await identify(host)).username}`;
      health = { ok: true };
    } catch (error) {
      if (isWrongToken(error)) throw new UserError(TOKEN_REFUSED);
      health = { ok: false, reason: describeFault(error) };
      line = `${health.reason}. Mull keeps trying.`;
    }
    polling = poll({
      clients,
      pollSeconds: timeouts.poll,
      signal: stopping.signal,
      log,
      store: (updates) => store(host, updates),
      report(latest): void {
        if (latest.ok && !health.ok) log.info("Telegram messages are coming in again");
        health = latest;
      },
    });
    return line;
  }

  function preview({ chat }: Address): Preview {
    let timer = setTimeout(showTyping, TYPING_AFTER_MS).unref();
    function showTyping(): void {
      timer = setTimeout(showTyping, TYPING_EVERY_MS).unref();
      clients.quick.sendChatAction(Number(chat), "typing", {}, signal).catch(shrug);
    }
    return { text(): void {}, progress(): void {}, end: () => clearTimeout(timer) };
  }

  return {
    name: "telegram",
    start,
    async stop(): Promise<void> {
      stopping.abort();
      await polling;
      health = { ok: false, reason: "Stopped." };
    },
    parts: (address, message) => partsOf({ clients, botId, log }, address, message),
    preview,
    health: () => health,
  };
}
