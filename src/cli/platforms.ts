import type { Log } from "../base/log.ts";
import type { Settings } from "../base/settings.ts";
import type { Channel } from "../chat/channel.ts";

export interface Platform {
  label: string;
  tokenSetting: "TELEGRAM_BOT_TOKEN";
  /** How a person gets a token. */
  tokenHelp: string;
  /** Resolves with the bot's name, without receiving any message. */
  checkToken(token: string, settings: Settings): Promise<string>;
  open(token: string, settings: Settings, log: Log): Promise<Channel>;
}

/** An SDK costs tens of megabytes, so each is imported only when its platform is used. */
export const platforms: readonly Platform[] = [
  {
    label: "Telegram",
    tokenSetting: "TELEGRAM_BOT_TOKEN",
    tokenHelp: "Send /newbot to https://t.me/BotFather, and paste the token that it gives you.",
    async checkToken(token, settings) {
      const { checkTelegramToken } = await import("./setup/telegram.ts");
      return checkTelegramToken(token, settings.TELEGRAM_API_ROOT);
    },
    async open(token, settings, log) {
      const { createTelegramChannel } = await import("../channels/telegram/channel.ts");
      return createTelegramChannel({ token, apiRoot: settings.TELEGRAM_API_ROOT, log });
    },
  },
];

export function hasPlatform(settings: Settings): boolean {
  return platforms.some(({ tokenSetting }) => settings[tokenSetting]);
}

export function openPlatforms(settings: Settings, log: Log): Promise<Channel[]> {
  return Promise.all(
    platforms.flatMap((platform) => {
      const token = settings[platform.tokenSetting];
      return token ? [platform.open(token, settings, log)] : [];
    }),
  );
}
