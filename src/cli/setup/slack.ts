import { UserError } from "../../base/errors.ts";
import { silentLog } from "../../base/log.ts";
import { blameAppToken, createClients, describeFault, identify } from "../../channels/slack/api.ts";

function explain(error: unknown, prefix: string): UserError {
  return new UserError(
    error instanceof UserError
      ? `Slack refused this token. It should start with ${prefix}.`
      : describeFault(error),
  );
}

export async function checkSlackBotToken(token: string, apiUrl: string | undefined): Promise<string> {
  try {
    const { name, teamName } = await identify(createClients(token, { apiUrl, log: silentLog }).quick);
    return `@${name} in ${teamName}`;
  } catch (error) {
    throw explain(error, "xoxb-");
  }
}

/** Asks for a socket's address and leaves it unused, so that no event is taken. */
export async function checkSlackAppToken(token: string, apiUrl: string | undefined): Promise<void> {
  try {
    await createClients(token, { apiUrl, log: silentLog }).quick.apps.connections.open();
  } catch (error) {
    throw explain(blameAppToken(error), "xapp- and have the scope connections:write");
  }
}
