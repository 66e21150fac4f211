import { Routes } from "discord.js";
import * as z from "zod";
import { UserError } from "../../base/errors.ts";
import { createRest, describeFault, within } from "./api.ts";

/** Resolves with the bot's name, without opening a gateway session. */
export async function checkDiscordToken(token: string, apiUrl: string | undefined): Promise<string> {
  try {
    const bot = await createRest(token, apiUrl).get(Routes.user(), within(10));
    return `@${z.object({ username: z.string() }).parse(bot).username}`;
  } catch (error) {
    throw new UserError(describeFault(error));
  }
}
