// A bare Slack bot.
import { App } from "@slack/bolt";
import { answerTo } from "./baseline-answer.mjs";

const { SLACK_BOT_TOKEN: token, SLACK_APP_TOKEN: appToken, SLACK_API_URL: slackApiUrl } = process.env;
const app = new App({ token, appToken, socketMode: true, clientOptions: { slackApiUrl } });

app.message(async ({ message, say }) => say(await answerTo(message.channel, message.text)));
await app.start();
