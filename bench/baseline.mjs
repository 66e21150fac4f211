// The least that a durable bot can do on Mull's libraries: store, stream one completion, store, reply.
import { join } from "node:path";
import Database from "better-sqlite3";
import { Bot } from "grammy";
import OpenAI from "openai";

const { MULL_HOME, MULL_MODEL, TELEGRAM_BOT_TOKEN, TELEGRAM_API_ROOT } = process.env;
const database = new Database(join(MULL_HOME, "baseline.db"));
database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
database.exec("CREATE TABLE IF NOT EXISTS messages (chat INTEGER, role TEXT, text TEXT)");
const store = database.prepare("INSERT INTO messages VALUES (?, ?, ?)");
const openai = new OpenAI();
const bot = new Bot(TELEGRAM_BOT_TOKEN, { client: { apiRoot: TELEGRAM_API_ROOT } });

bot.on("message:text", async (context) => {
  store.run(context.chat.id, "user", context.message.text);
  const messages = [{ role: "user", content: context.message.text }];
  let answer = "";
  for await (const chunk of await openai.chat.completions.create({
    model: MULL_MODEL,
    messages,
    stream: true,
  })) {
    answer += chunk.choices[0]?.delta.content ?? "";
  }
  store.run(context.chat.id, "assistant", answer);
  await context.reply(answer);
});
await bot.start();
