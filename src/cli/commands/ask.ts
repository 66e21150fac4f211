import { randomUUID } from "node:crypto";
import { startApp } from "../../app.ts";
import { messageOf, UserError } from "../../base/errors.ts";
import { findHome } from "../../base/home.ts";
import { loadSettings } from "../../base/settings.ts";
import { createTerminalChannel } from "../../channels/terminal/channel.ts";
import type { Outgoing } from "../../chat/channel.ts";
import type { Model } from "../../model/model.ts";
import { createModels } from "../../model/models.ts";
import { localChannel } from "../local-channel.ts";
import { openLog } from "../logging.ts";
import { missingModel, refuseMissing } from "../missing.ts";
import { type Output, show } from "../output.ts";
import { stopRequested } from "../signals.ts";

/** A conversation of its own in the operator's space, so that ending its run ends nobody else's. */
const ADDRESS = { chat: "questions" };
const SENDER = { id: "local", name: "Operator" };

/** Prints as the terminal does, but with no choices, since nobody is there to make one. */
async function print(output: NodeJS.WriteStream, { text, files }: Outgoing): Promise<void> {
  const terminal = createTerminalChannel({ input: process.stdin, output });
  for (const part of terminal.parts(ADDRESS, { text, files })) await part(randomUUID());
}

/** Standard output gets the answer alone. A question that gets none is withdrawn, rather than kept for later. */
export async function ask(question: string, options: Output): Promise<void> {
  if (!question.trim()) throw new UserError("The question is empty.");
  const home = findHome();
  const settings = loadSettings(home);
  refuseMissing(home, missingModel(settings));
  const log = openLog(home, settings);
  const models = createModels(settings, log);
  let fault: string | undefined;
  const chat: Model = {
    name: models.chat.name,
    complete(request) {
      const reply = models.chat.complete(request);
      if (request.cacheKey.startsWith("chat ")) {
        fault = undefined;
        reply.catch((error: unknown) => (fault = messageOf(error)));
      }
      return reply;
    },
  };
  // Whatever else is due goes to standard error.
  let collected: Outgoing[] | undefined;
  const channel = localChannel("terminal", { address: ADDRESS, sender: SENDER }, (message, to) =>
    collected && to.chat === ADDRESS.chat ? collected.push(message) : print(process.stderr, message),
  );
  const app = await startApp({ home, settings, log, channels: [channel], models: { ...models, chat } });
  async function say(text: string): Promise<Outgoing[]> {
    collected = [];
    await channel.say(text);
    await app.idle();
    return collected;
  }
  try {
    const replies = await Promise.race([app.idle().then(() => say(question)), stopRequested()]);
    const last = replies?.at(-1);
    if (last?.buttons?.some(({ data }) => data.startsWith("deny:")))
      fault = "That needs an approval, so it was stopped. Ask in `mull chat` with no question.";
    const failure = fault ?? (last ? undefined : "Stopped with no answer.");
    if (failure || !replies || !last) {
      await say("/stop");
      throw new UserError(failure);
    }
    const files = replies.flatMap((reply) => reply.files ?? []);
    for (const { text } of replies.slice(0, -1)) await print(process.stderr, { text });
    if (!options.json) return await print(process.stdout, { text: last.text, files });
    const encoded = files.map(({ name, bytes }) => ({ name, base64: Buffer.from(bytes).toString("base64") }));
    show(options, { answer: last.text, files: encoded });
  } finally {
    await app.stop();
  }
}
