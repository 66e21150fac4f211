import { startApp } from "../../app.ts";
import { findHome } from "../../base/home.ts";
import { loadSettings } from "../../base/settings.ts";
import { createTerminalChannel } from "../../channels/terminal/channel.ts";
import { liveModels } from "../../model/live.ts";
import { literal } from "../../text/strings.ts";
import { openLog } from "../logging.ts";
import { missingModel, refuseMissing } from "../missing.ts";
import { stopRequested } from "../signals.ts";

export async function chat(): Promise<void> {
  const home = findHome();
  const settings = loadSettings(home);
  refuseMissing(home, missingModel(settings));

  const log = openLog(home, settings);
  const models = liveModels(settings, log);
  const terminal = createTerminalChannel({ input: process.stdin, output: process.stdout });
  const app = await startApp({ home, settings, log, channels: [terminal], models });
  if (process.stdin.isTTY) {
    // Printed by the channel, which keeps its prompt below.
    const text = literal([`Chatting with ${models.chat.name}.`, ...app.greetings].join("\n"));
    for (const print of terminal.parts({ chat: "" }, { text })) await print("greeting");
  }

  // A person who leaves wants to go now. Piped input ends long before its answers have come.
  const finished = process.stdin.isTTY ? terminal.closed : terminal.closed.then(() => app.idle());
  await Promise.race([finished, stopRequested()]);
  await app.stop();
}
