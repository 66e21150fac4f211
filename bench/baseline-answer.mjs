// The least that a durable bot can do on Mull's libraries: store, stream one completion, store.
import { join } from "node:path";
import Database from "better-sqlite3";
import OpenAI from "openai";

const { MULL_HOME, MULL_MODEL } = process.env;
const database = new Database(join(MULL_HOME, "baseline.db"));
database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
database.exec("CREATE TABLE IF NOT EXISTS messages (chat TEXT, role TEXT, text TEXT)");
const store = database.prepare("INSERT INTO messages VALUES (?, ?, ?)");
const openai = new OpenAI();

export async function answerTo(chat, text) {
  store.run(chat, "user", text);
  const messages = [{ role: "user", content: text }];
  let answer = "";
  for await (const chunk of await openai.chat.completions.create({
    model: MULL_MODEL,
    messages,
    stream: true,
  })) {
    answer += chunk.choices[0]?.delta.content ?? "";
  }
  store.run(chat, "assistant", answer);
  return answer;
}
