// A bare Discord bot.
import { Client, Events, GatewayIntentBits, Partials } from "discord.js";
import { answerTo } from "./baseline-answer.mjs";

const { DISCORD_BOT_TOKEN: token, DISCORD_API_URL: api } = process.env;
const { Guilds, GuildMessages, DirectMessages } = GatewayIntentBits;
const client = new Client({
  intents: [Guilds, GuildMessages, DirectMessages],
  partials: [Partials.Channel],
  rest: { api },
});

client.on(Events.MessageCreate, async ({ author, channel, content }) => {
  if (!author.bot) await channel.send(await answerTo(channel.id, content));
});
await client.login(token);
