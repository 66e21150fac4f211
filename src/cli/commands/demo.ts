import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startApp } from "../../app.ts";
import { homeAt } from "../../base/home.ts";
import { silentLog } from "../../base/log.ts";
import { loadSettings } from "../../base/settings.ts";
import { createDemoChannel } from "../demo/channel.ts";
import { scriptedModel } from "../demo/model.ts";
import * as screen from "../demo/screen.ts";
import { tellStory } from "../demo/story.ts";
import { stopRequested } from "../signals.ts";

export async function demo(): Promise<void> {
  const home = homeAt(mkdtempSync(join(tmpdir(), "mull-demo-")));
  process.on("exit", () => rmSync(home.root, { recursive: true, force: true, maxRetries: 3 }));
  const stopping = stopRequested();
  const settings = loadSettings(home, { MULL_IDLE_SECONDS: "1", MULL_ACCESS: "open" });
  const channel = createDemoChannel();
  const models = { chat: scriptedModel, review: scriptedModel };
  const app = await startApp({ home, settings, log: silentLog, channels: [channel], models });

  screen.opening("Mull demo", [
    "The model is scripted: its answers are fixed, and it needs no key.",
    "The rest is the real pipeline, in a temporary home that is then removed.",
  ]);
  try {
    await Promise.race([tellStory(channel, home), stopping]);
  } finally {
    await app.stop();
  }
  screen.closing("Run `mull` to set it up with a real model.");
}
