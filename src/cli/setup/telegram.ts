import { Api, GrammyError } from "grammy";
import { UserError } from "../../base/errors.ts";

export async function checkTelegramToken(token: string, apiRoot: string | undefined): Promise<string> {
  if (!/^\d+:[\w-]+$/.test(token)) throw new UserError("A Telegram token looks like 123456:ABC-def.");
  try {
    const api = new Api(token, { timeoutSeconds: 10, ...(apiRoot && { apiRoot }) });
    return `@${(await api.getMe()).username}`;
  } catch (error) {
    throw new UserError(
      error instanceof GrammyError
        ? `Telegram refused this token (${error.description}).`
        : "Telegram cannot be reached. Check the network.",
    );
  }
}
