import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

export interface Entity {
  tag: string;
  text: string;
  href?: string;
}

export interface Sent {
  id: number;
  chatId: number;
  /** As the person sees it, after entity parsing. A document's is its caption. */
  text: string;
  raw: string;
  entities: Entity[];
  buttons: { label: string; data: string }[];
  file?: { name: string; bytes: Buffer };
  /** The topic that it is in. */
  thread?: number;
}

export interface Failure {
  error_code: number;
  description?: string;
  parameters?: { retry_after?: number; migrate_to_chat_id?: number };
}

/** Runs before each call. Return a Failure to refuse it, "drop" to cut the connection, or wait to delay or hang it. */
export type Intercept = (method: string, params: any) => unknown;

export type FakeTelegram = Awaited<ReturnType<typeof startFakeTelegram>>;

class Refusal extends Error {
  readonly code: number;
  readonly parameters: Failure["parameters"];
  constructor(description: string, code = 400, parameters?: Failure["parameters"]) {
    super(code === 400 ? `Bad Request: ${description}` : description);
    this.code = code;
    this.parameters = parameters;
  }
}

const TAGS = new Set("b strong i em u ins s strike del a code pre blockquote tg-spoiler".split(" "));
const NAMED: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"' };

/** A little stricter than Telegram: it also refuses a stray `>` or `&`, and nesting that Telegram would drop. */
export function parseHtml(html: string): { text: string; entities: Entity[] } {
  const refuse = (why: string) => new Refusal(`can't parse entities: ${why}`);
  const decode = (source: string) =>
    source.replace(/&(?:(lt|gt|amp|quot)|#(\d+));|[&<>]/g, (all, name, code) => {
      if (!name && !code) throw refuse(`unescaped "${all}"`);
      return name ? NAMED[name]! : String.fromCodePoint(Number(code));
    });
  const open: { tag: string; start: number; href?: string }[] = [];
  const entities: Entity[] = [];
  let text = "";
  for (const [index, piece] of html.split(/(<[^<>]*>)/).entries()) {
    if (index % 2 === 0) {
      text += decode(piece);
      continue;
    }
    const [, closing, tag = "", name, value] =
      /^<(\/?)([\w-]+)(?: (href|class)="([^"]*)")?>$/.exec(piece) ?? [];
    if (!TAGS.has(tag)) throw refuse(`Unsupported start tag ${piece}`);
    if (closing) {
      const { start, ...entity } = open.pop() ?? { tag: "", start: 0 };
      if (entity.tag !== tag) throw refuse(`Unmatched end tag ${piece}`);
      if (!(tag === "code" && open.at(-1)?.tag === "pre"))
        entities.push({ ...entity, text: text.slice(start) });
      continue;
    }
    const parent = open.at(-1)?.tag;
    if (parent === "code" || (parent === "pre" && tag !== "code") || open.some((outer) => outer.tag === tag))
      throw refuse(`${piece} cannot be nested here`);
    open.push({ tag, start: text.length, ...(name === "href" && { href: decode(value!) }) });
  }
  if (open.length > 0) throw refuse(`Can't find end tag corresponding to start tag "${open[0]!.tag}"`);
  return { text, entities };
}

/** Applies Telegram's rules to a message's text, and throws what it would refuse. */
export function readText(raw: string, parseMode?: string): { text: string; entities: Entity[] } {
  if (/\p{Surrogate}/u.test(raw)) throw new Refusal("text must be encoded in UTF-8");
  if (Buffer.byteLength(raw) > 32_768) throw new Refusal("text is too long");
  if (parseMode && parseMode !== "HTML") throw new Refusal("unsupported parse_mode");
  const { text, entities } = parseMode ? parseHtml(raw) : { text: raw, entities: [] };
  if (!text.trim()) throw new Refusal("message text is empty");
  if (text.length > 4096) throw new Refusal("message is too long");
  if (entities.length > 100) throw new Refusal("ENTITIES_TOO_LONG");
  return { text, entities };
}

function readButtons(markup: any): Sent["buttons"] {
  const rows = (typeof markup === "string" ? JSON.parse(markup) : markup)?.inline_keyboard ?? [];
  return rows.flat().map(({ text, callback_data: data }: any) => {
    if (!text || !data || Buffer.byteLength(data) > 64) throw new Refusal("BUTTON_DATA_INVALID");
    return { label: text, data };
  });
}

async function readParams(request: IncomingMessage): Promise<any> {
  const chunks: Buffer[] = [];
  for await (const chunk of request) chunks.push(chunk);
  const body = Buffer.concat(chunks);
  const boundary = /boundary=(.+)/.exec(request.headers["content-type"] ?? "")?.[1];
  if (!boundary) return body.length > 0 ? JSON.parse(body.toString()) : {};
  const fields: Record<string, any> = {};
  for (const part of body.toString("latin1").split(`--${boundary}`).slice(1, -1)) {
    const gap = part.indexOf("\r\n\r\n");
    const headers = Buffer.from(part.slice(0, gap), "latin1").toString();
    const bytes = Buffer.from(part.slice(gap + 4, -2), "latin1");
    const name = /filename="?([^\r";]*)/.exec(headers)?.[1];
    fields[/name="([^"]*)"/.exec(headers)![1]!] = name === undefined ? bytes.toString() : { name, bytes };
  }
  const attached = (field: string) => fields[String(fields[field]).replace("attach://", "")];
  return { ...fields, document: attached("document"), photo: attached("photo"), voice: attached("voice") };
}

/** Telegram finds usernames by itself, anywhere but in code. */
function mentionsIn(raw: string, isHtml: boolean): string[] {
  const prose = isHtml ? raw.replace(/<(pre|code)\b.*?<\/\1>/gs, " ").replace(/<[^>]*>/g, "") : raw;
  const links = isHtml ? (raw.match(/(?<=href=")tg:\/\/user[^"]*/g) ?? []) : [];
  return [...(prose.match(/(?<![\p{L}\p{N}_])@\w{3,32}/gu) ?? []), ...links];
}

/** A post or an edit gets a preview, also of an address without a scheme, unless that very call turns it off. */
function fetchesOf({ text = "", link_preview_options: preview }: any): string[] {
  return preview?.is_disabled ? [] : (text.match(/\b[\w-]+(\.[a-z]{2,})+\S*/gi) ?? []);
}

/** A Bot API server on loopback. A private chat's id is its person's id, and a group's is negative. */
export async function startFakeTelegram(
  options: { token?: string; firstUpdateId?: number; rates?: boolean } = {},
) {
  const token = options.token ?? "7000001:fake-telegram-token-for-tests";
  const bot = { id: Number.parseInt(token, 10), is_bot: true, first_name: "Mull", username: "mull_test_bot" };
  const events = new EventEmitter().setMaxListeners(0);
  const unread = new Map<number, Sent[]>();
  const messages = new Map<number, any>();
  const files = new Map<string, Buffer>();
  const migrated = new Map<number, number>();
  const groupSends = new Map<number, number[]>();
  let heldPoll: ServerResponse | undefined;
  let nextUpdateId = options.firstUpdateId ?? 1;
  let nextId = 1;
  let endPoll: ((conflict?: boolean) => void) | undefined;

  const person = (id: number, name = `User ${id}`) => ({ id, is_bot: false, first_name: name });

  function message(chatId: number, from: object, fields: object) {
    const date = Math.floor(Date.now() / 1000);
    const chat =
      chatId < 0 ? { id: chatId, type: "supergroup", title: "Team" } : { id: chatId, type: "private" };
    const result = { message_id: nextId++, date, chat, from, ...fields };
    messages.set(result.message_id, result);
    return result;
  }

  const inTopic = (thread?: number) => (thread ? { message_thread_id: thread, is_topic_message: true } : {});

  /** Applies the rules for a chat that posts and edits share. */
  function admit(params: any): number {
    const chatId = Number(params.chat_id);
    if (!Number.isInteger(chatId)) throw new Refusal("chat not found");
    fake.fetches.push(...fetchesOf(params));
    if (chatId > 0) return chatId;
    if (migrated.has(chatId)) {
      const parameters = { migrate_to_chat_id: migrated.get(chatId) };
      throw new Refusal("group chat was upgraded to a supergroup chat", 400, parameters);
    }
    const recent = (groupSends.get(chatId) ?? []).filter((time) => time > Date.now() - 60_000);
    if (recent.length >= 20 && options.rates !== false)
      throw new Refusal("Too Many Requests", 429, { retry_after: 60 });
    groupSends.set(chatId, [...recent, Date.now()]);
    fake.pings.push(...mentionsIn(params.text ?? "", params.parse_mode === "HTML"));
    return chatId;
  }

  function deliverFile(params: any, file: Sent["file"], megabytes: number) {
    if (!file?.bytes?.length) throw new Refusal("file must be non-empty");
    if (file.bytes.length > megabytes * 2 ** 20) throw new Refusal("Request Entity Too Large", 413);
    const raw = params.caption ?? "";
    return deliver(params, { text: raw, raw, entities: [], file });
  }

  function deliver(params: any, content: Pick<Sent, "text" | "raw" | "entities" | "file">) {
    const chatId = admit(params);
    const thread = Number(params.message_thread_id) || undefined;
    if (thread && !messages.get(thread)?.forum_topic_created) throw new Refusal("message thread not found");
    const buttons = readButtons(params.reply_markup);
    const fields = content.file ? { document: { file_name: content.file.name } } : { text: content.text };
    const result = message(chatId, bot, { ...fields, ...inTopic(thread) });
    const sent = { id: result.message_id, chatId, buttons, ...(thread && { thread }), ...content };
    fake.sent.push(sent);
    unread.set(chatId, [...(unread.get(chatId) ?? []), sent]);
    events.emit(`sent:${chatId}`);
    return result;
  }

  const methods: Record<string, (params: any, response: ServerResponse) => unknown> = {
    getMe: () => bot,
    deleteWebhook: () => true,
    setMyCommands({ commands }) {
      for (const { command, description } of commands) {
        if (!/^[a-z0-9_]{1,32}$/.test(command)) throw new Refusal("BOT_COMMAND_INVALID");
        if (!description || description.length > 256) throw new Refusal("BOT_COMMAND_DESCRIPTION_INVALID");
      }
      return true;
    },
    sendChatAction: () => true,
    answerCallbackQuery: () => true,
    sendMessage: (params) =>
      deliver(params, { raw: params.text, ...readText(params.text ?? "", params.parse_mode) }),
    sendMessageDraft(params) {
      if (params.chat_id < 0) throw new Refusal("TEXTDRAFT_PEER_INVALID");
      if (!params.draft_id) throw new Refusal("RANDOM_ID_INVALID");
      return Boolean(readText(params.text, params.parse_mode));
    },
    editMessageText(params) {
      const chatId = admit(params);
      const sent = fake.sent.find((one) => one.id === params.message_id && one.chatId === chatId);
      if (!sent || !messages.has(sent.id)) throw new Refusal("message to edit not found");
      const buttons = readButtons(params.reply_markup);
      if (sent.raw === params.text && JSON.stringify(sent.buttons) === JSON.stringify(buttons))
        throw new Refusal("message is not modified");
      Object.assign(sent, { raw: params.text, buttons, ...readText(params.text, params.parse_mode) });
      events.emit(`sent:${chatId}`);
      return Object.assign(messages.get(sent.id), { text: sent.text });
    },
    sendDocument: (params) => deliverFile(params, params.document, 50),
    sendPhoto: (params) => deliverFile(params, params.photo, 10),
    sendVoice: (params) => deliverFile(params, params.voice, 50),
    getFile({ file_id }) {
      const size = files.get(file_id)?.length;
      if (size === undefined) throw new Refusal("invalid file_id");
      if (size > 20 * 2 ** 20) throw new Refusal("file is too big");
      return { file_id, file_size: size, file_path: `documents/${file_id}` };
    },
    async getUpdates({ offset = 0, limit = 100, timeout = 0 }, response) {
      endPoll?.(true);
      fake.unconfirmed = fake.unconfirmed.filter((update) => update.update_id >= offset);
      if (fake.unconfirmed.length === 0 && timeout > 0) {
        const conflict = await new Promise((resolve) => {
          const end = (conflict?: boolean) => {
            clearTimeout(timer);
            if (endPoll === end) endPoll = undefined;
            resolve(conflict);
          };
          const timer = setTimeout(end, timeout * 1000);
          response.on("close", () => end());
          endPoll = end;
          heldPoll = response;
        });
        if (conflict) throw new Refusal("Conflict: terminated by other getUpdates request", 409);
      }
      return fake.unconfirmed.slice(0, limit);
    },
  };

  const server = createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
    const answer = (status: number, body: object) =>
      void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const file = files.get(request.url?.replace(`/file/bot${token}/documents/`, "") ?? "");
    if (file) return void response.end(file);
    try {
      const [, given, method = ""] = /^\/bot([^/]*)\/(\w+)/.exec(request.url ?? "") ?? [];
      const params = await readParams(request);
      if (given !== token) throw new Refusal("Unauthorized", 401);
      fake.calls.push({ method, params });
      const failure = (await fake.intercept?.(method, params)) as Failure | "drop" | undefined;
      if (failure === "drop") return void response.destroy();
      if (failure?.error_code)
        return answer(failure.error_code, { ok: false, description: "Failed", ...failure });
      if (method === "getUpdates" && response.destroyed) return;
      if (!methods[method]) throw new Refusal("Not Found", 404);
      answer(200, { ok: true, result: await methods[method](params, response) });
    } catch (error) {
      const code = error instanceof Refusal ? error.code : 500;
      answer(code, {
        ok: false,
        error_code: code,
        description: (error as Error).message,
        parameters: (error as Refusal).parameters,
      });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const fake = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    token,
    username: bot.username,
    /** An edit changes its entry. */
    sent: [] as Sent[],
    /** The mentions that Mull's messages in groups have held. */
    pings: [] as string[],
    /** The addresses that Telegram would have fetched. */
    fetches: [] as string[],
    lastUpdate: {} as object,
    calls: [] as { method: string; params: any }[],
    /** Updates that no higher offset has confirmed yet. */
    unconfirmed: [] as any[],
    intercept: undefined as Intercept | undefined,

    /** Queues any update. Pushing an earlier one's content again is a duplicate delivery. */
    push(update: object): void {
      fake.lastUpdate = update;
      fake.unconfirmed.push({ ...update, update_id: nextUpdateId++ });
      endPoll?.();
    },

    /** Returns the message's id. `fields` adds to the message, such as a sticker or a forward's origin. */
    say(
      userId: number,
      text?: string,
      more: { replyTo?: number; name?: string; chat?: number; thread?: number; fields?: object } = {},
    ): number {
      // Whatever is said in a topic arrives as a reply to the topic's first message.
      const reply_to_message = messages.get(more.replyTo ?? more.thread ?? 0);
      const fields = { text, reply_to_message, ...inTopic(more.thread), ...more.fields };
      const said = message(more.chat ?? userId, person(userId, more.name), fields);
      fake.push({ message: said });
      return said.message_id;
    },

    /** Stores a file, and returns the fields that name it in a message. */
    upload(bytes: Buffer) {
      const file_id = `file-${nextId++}`;
      files.set(file_id, bytes);
      return { file_id, file_unique_id: file_id, file_size: bytes.length };
    },

    createTopic: (chatId: number): number =>
      message(chatId, bot, { forum_topic_created: { name: "Topic" } }).message_id,

    /** Deletes a message, or a topic. */
    remove: (id: number): void => void messages.delete(id),

    /** From now on the old id is refused. The service messages are for the caller to send. */
    migrate: (from: number, to: number): void => void migrated.set(from, to),

    cutPoll: (): void => void heldPoll?.destroy(),

    press(userId: number, sent: Sent, label: string): void {
      const button = sent.buttons.find((candidate) => candidate.label === label);
      if (!button) throw new Error(`No button "${label}" among ${JSON.stringify(sent.buttons)}`);
      const query = { id: String(nextId++), from: person(userId), chat_instance: "1", data: button.data };
      fake.push({ callback_query: { ...query, message: messages.get(sent.id) } });
    },

    /** Takes the first message to that chat that matches and was not taken before. A file matches by name. */
    async next(chatId: number, match: string | RegExp = "", timeoutMs = 30_000): Promise<Sent> {
      const signal = AbortSignal.timeout(timeoutMs);
      const shown = (sent: Sent) => sent.text || sent.file?.name || "";
      const matches = (text: string) =>
        typeof match === "string" ? text.includes(match) : text.search(match) >= 0;
      for (;;) {
        const waiting = unread.get(chatId) ?? [];
        const index = waiting.findIndex((sent) => matches(shown(sent)));
        if (index >= 0) return waiting.splice(index, 1)[0]!;
        if (signal.aborted) {
          const all = fake.sent
            .filter((sent) => sent.chatId === chatId)
            .map((sent) => shown(sent).slice(0, 300));
          throw new Error(
            `No message to ${chatId} matching "${match}" in ${timeoutMs} ms. Sent: ${JSON.stringify(all, null, 2)}`,
          );
        }
        await once(events, `sent:${chatId}`, { signal }).catch(() => {});
      }
    },

    async close(): Promise<void> {
      endPoll?.();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
  return fake;
}
