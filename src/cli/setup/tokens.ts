import { confirm, log } from "@clack/prompts";
import type { Settings } from "../../base/settings.ts";
import { type Platform, platforms } from "../platforms.ts";
import { ask, askSecret, check } from "./prompts.ts";

async function askForToken(platform: Platform, settings: Settings): Promise<string | undefined> {
  const { label, tokenSetting, tokenHelp } = platform;
  const works = (token: string): Promise<string | undefined> =>
    check(
      `Checking the ${label} token`,
      token,
      () => platform.checkToken(token, settings),
      (bot) => `${label} knows this bot as ${bot}`,
    );

  const present = settings[tokenSetting];
  const connected = present && (await works(present));
  const message = connected ? `Use another ${label} bot?` : `Connect ${label}? You can chat here without it.`;
  if (!(await ask(confirm({ message, initialValue: false })))) return undefined;

  log.info(tokenHelp);
  for (;;) {
    const token = await askSecret(`${label} token (Enter to skip)`);
    if (!token || (await works(token))) return token;
  }
}

/** The new tokens by setting, each accepted by its platform. */
export async function askForTokens(settings: Settings): Promise<Record<string, string>> {
  const tokens: Record<string, string> = {};
  for (const platform of platforms) {
    const token = await askForToken(platform, settings);
    if (token) tokens[platform.tokenSetting] = token;
  }
  return tokens;
}
