import { UserError } from "../../base/errors.ts";
import { createClients, DEFAULT_TIMEOUTS, describeFault, isWrongToken } from "../../channels/telegram/api.ts";

export async function checkTelegramToken(token: string, apiRoot: string | undefined): Promise<string> {
  try {
    return `@${(await createClients(token, apiRoot, DEFAULT_TIMEOUTS).quick.getMe()).username}`;
  } catch (error) {
    throw new UserError(
      isWrongToken(error)
        ? "Telegram refused this token. One looks like 123456:ABC-def."
        : describeFault(error),
    );
  }
}
