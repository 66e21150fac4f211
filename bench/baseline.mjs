// A bare Telegram bot.
import { Bot } from "grammy";
import { answerTo } from "./baseline-answer.mjs";

const { TELEGRAM_BOT_TOKEN, TELEGRAM_API_ROOT } = process.env;
const bot = new Bot(TELEGRAM_BOT_TOKEN, { client: { apiRoot: TELEGRAM_API_ROOT } });

bot.on("message:text", async (context) =>
  context.reply(await answerTo(context.chat.id, context.message.text)),
);
await bot.start();
