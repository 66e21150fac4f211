import pg from "pg";
import { afterAll, beforeAll, onTestFailed, onTestFinished } from "vitest";
import { lockKey } from "../../src/store/postgres/session.ts";
import { ANA, eventually } from "../support/bot.ts";
import { type Script, startFakeModel } from "../support/fakes/model.ts";
import { startFakeTelegram } from "../support/fakes/telegram.ts";
import { type Mull, newHome, runMull, startMull } from "../support/mull.ts";
import { type Postgres, startPostgres } from "../support/postgres/server.ts";

export let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.stop());

export type Node = Mull & { name: string };

/** Nodes on one home, between a fake Telegram and a scripted model. Each has its name as its model key. */
export async function startNodes(count: number, more: Record<string, string | undefined> = {}) {
  const [url, telegram, home] = [await postgres.newDatabase(), await startFakeTelegram(), newHome()];
  const model = await startFakeModel((request) => (request.isReview ? bot.review : bot.chat)(request));
  onTestFinished(async () => void (await Promise.all([telegram.close(), model.close()])));
  const env = {
    MULL_DATABASE_URL: url,
    OPENAI_BASE_URL: model.url,
    MULL_MODEL: "fake-model",
    TELEGRAM_BOT_TOKEN: telegram.token,
    TELEGRAM_API_ROOT: telegram.url,
    MULL_ACCESS: "open",
    MULL_OWNERS: `telegram:${ANA}`,
    ...more,
  };
  let started = 0;

  const bot = {
    ...{ url, home, telegram, model },
    nodes: [] as Node[],
    /** Also those that were killed. */
    all: [] as Node[],
    chat: (() => "ok") as Script,
    review: (() => "[SILENT]") as Script,

    async add(own: Record<string, string> = {}): Promise<Node> {
      const name = `node-${++started}`;
      const named = { OPENAI_API_KEY: name, MULL_DATABASE_URL: `${url}?application_name=${name}` };
      const node = Object.assign(await startMull({ home, env: { ...env, ...named, ...own } }), { name });
      bot.nodes.push(node);
      bot.all.push(node);
      return node;
    },
    kill(node: Node) {
      bot.nodes = bot.nodes.filter((other) => other !== node);
      return node.kill();
    },
    run: (...args: string[]) => runMull(args, { home, env }),

    async query(sql: string, ...values: unknown[]): Promise<any[]> {
      const client = new pg.Client(url);
      await client.connect();
      return (await client.query(sql, values).finally(() => client.end())).rows;
    },

    holderOf: (lock: string): Promise<Node> =>
      eventually(async () => {
        const [row] = await bot.query(
          `select application_name as name from pg_locks join pg_stat_activity using (pid)
           where locktype = 'advisory' and datname = current_database()
           and ((classid::bigint << 32) | objid::bigint) = $1`,
          lockKey(lock),
        );
        const node = bot.nodes.find(({ name }) => name === row?.name);
        if (!node) throw new Error(`Nobody holds "${lock}".`);
        return node;
      }),
    receiver: (): Promise<Node> => bot.holderOf("connection telegram"),

    /** The node that made the latest request to the model. */
    asker: (): Node =>
      bot.all.find(({ name }) => model.requests.at(-1)?.headers.authorization === `Bearer ${name}`)!,
    ask(text: string, match: string | RegExp = "", person = ANA) {
      telegram.say(person, text);
      return telegram.next(person, match);
    },
    textsTo: (person: number) =>
      telegram.sent.filter(({ chatId }) => chatId === person).map(({ text }) => text),
  };
  onTestFailed(() => {
    for (const { name, stderr } of bot.all) console.error(name, stderr.slice(-3000));
  });
  await Promise.all(Array.from({ length: count }, () => bot.add()));
  return bot;
}
