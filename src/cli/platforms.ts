import type { Log } from "../base/log.ts";
import type { Settings } from "../base/settings.ts";
import type { Channel } from "../chat/channel.ts";

export interface Token {
  setting: keyof Settings & `${string}_TOKEN`;
  label: string;
  /** How a person gets it. */
  help: string;
  /** Resolves with the bot's name if the token tells it, without receiving any message. */
  check(token: string, settings: Settings): Promise<string | undefined>;
}

export interface Platform {
  label: string;
  /** It needs all of them. One is enough to open it, so that its channel can name the one that is missing. */
  tokens: readonly Token[];
  open(settings: Settings, log: Log): Promise<Channel>;
}

// An SDK costs tens of megabytes, so each is imported only when its platform is used.

const telegram: Platform = {
  label: "Telegram",
  tokens: [
    {
      setting: "TELEGRAM_BOT_TOKEN",
      label: "Telegram token",
      help: "Send /newbot to https://t.me/BotFather, and paste the token that it gives you.",
      async check(token, settings) {
        const { checkTelegramToken } = await import("./setup/telegram.ts");
        return checkTelegramToken(token, settings.TELEGRAM_API_ROOT);
      },
    },
  ],
  async open({ TELEGRAM_BOT_TOKEN: token = "", TELEGRAM_API_ROOT: apiRoot }, log) {
    const { createTelegramChannel } = await import("../channels/telegram/channel.ts");
    return createTelegramChannel({ token, apiRoot, log });
  },
};

const slack: Platform = {
  label: "Slack",
  tokens: [
    {
      setting: "SLACK_BOT_TOKEN",
      label: "Slack bot token",
      help: "At https://api.slack.com/apps, create an app from Mull's docs/slack-manifest.yaml and install it.\nPaste its Bot User OAuth Token (xoxb-…).",
      async check(token, settings) {
        const { checkSlackBotToken } = await import("./setup/slack.ts");
        return checkSlackBotToken(token, settings.SLACK_API_URL);
      },
    },
    {
      setting: "SLACK_APP_TOKEN",
      label: "Slack app-level token",
      help: "On the app's Basic Information page, generate an app-level token (xapp-…) with the scope connections:write.",
      async check(token, settings) {
        const { checkSlackAppToken } = await import("./setup/slack.ts");
        await checkSlackAppToken(token, settings.SLACK_API_URL);
        return undefined;
      },
    },
  ],
  async open({ SLACK_BOT_TOKEN: botToken, SLACK_APP_TOKEN: appToken, SLACK_API_URL: apiUrl }, log) {
    const { createSlackChannel } = await import("../channels/slack/channel.ts");
    return createSlackChannel({ botToken, appToken, apiUrl, log });
  },
};

const discord: Platform = {
  label: "Discord",
  tokens: [
    {
      setting: "DISCORD_BOT_TOKEN",
      label: "Discord token",
      help: "At https://discord.com/developers/applications, make an application, and paste the token from Bot, Reset Token.",
      async check(token, settings) {
        const { checkDiscordToken } = await import("../channels/discord/check.ts");
        return checkDiscordToken(token, settings.DISCORD_API_URL);
      },
    },
  ],
  async open({ DISCORD_BOT_TOKEN: token = "", DISCORD_API_URL: apiUrl, DISCORD_MESSAGE_CONTENT }, log) {
    const { createDiscordChannel } = await import("../channels/discord/channel.ts");
    return createDiscordChannel({ token, apiUrl, messageContent: DISCORD_MESSAGE_CONTENT === "on", log });
  },
};

export const platforms: readonly Platform[] = [telegram, slack, discord];

function configured(settings: Settings): Platform[] {
  return platforms.filter(({ tokens }) => tokens.some(({ setting }) => settings[setting]));
}

export function hasPlatform(settings: Settings): boolean {
  return configured(settings).length > 0;
}

export function openPlatforms(settings: Settings, log: Log): Promise<Channel[]> {
  return Promise.all(configured(settings).map((platform) => platform.open(settings, log)));
}

/** Another instance of a channel that `openPlatforms` gave. */
export function reopenPlatform(name: string, settings: Settings, log: Log): Promise<Channel> {
  const platform = platforms.find(({ label }) => label.toLowerCase() === name);
  if (!platform) throw new Error(`${name} is not a platform`);
  return platform.open(settings, log);
}
