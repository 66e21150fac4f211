import { confirm, log } from "@clack/prompts";
import type { Settings } from "../../base/settings.ts";
import { type Platform, platforms, type Token } from "../platforms.ts";
import { ask, askSecret, check } from "./prompts.ts";

async function works(
  platform: Platform,
  token: Token,
  value: string | undefined,
  settings: Settings,
): Promise<boolean> {
  if (!value) return false;
  const accepted = await check(
    `Checking the ${token.label}`,
    value,
    async () => ({ bot: await token.check(value, settings) }),
    ({ bot }) => (bot ? `${platform.label} knows this bot as ${bot}` : `The ${token.label} works`),
  );
  return accepted !== undefined;
}

async function askForToken(
  platform: Platform,
  token: Token,
  settings: Settings,
): Promise<string | undefined> {
  log.info(token.help);
  for (;;) {
    const value = await askSecret(`${token.label} (Enter to skip)`);
    if (!value || (await works(platform, token, value, settings))) return value;
  }
}

/** Skipping one of a platform's tokens skips the platform, which could not start on the others. */
async function askForPlatform(platform: Platform, settings: Settings): Promise<Record<string, string>> {
  const { label, tokens } = platform;
  const wanting: Token[] = [];
  for (const token of tokens) {
    if (!(await works(platform, token, settings[token.setting], settings))) wanting.push(token);
  }
  const connected = wanting.length === 0;
  const message = connected ? `Use another ${label} bot?` : `Connect ${label}? You can chat here without it.`;
  if (!(await ask(confirm({ message, initialValue: false })))) return {};

  const values: Record<string, string> = {};
  for (const token of connected ? tokens : wanting) {
    const value = await askForToken(platform, token, settings);
    if (!value) return {};
    values[token.setting] = value;
  }
  return values;
}

/** The new tokens by setting, each accepted by its platform. */
export async function askForTokens(settings: Settings): Promise<Record<string, string>> {
  const tokens: Record<string, string> = {};
  for (const platform of platforms) Object.assign(tokens, await askForPlatform(platform, settings));
  return tokens;
}
