import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../base/home.ts";
import type { DemoChannel } from "./channel.ts";
import { CORRECTION, REQUEST } from "./model.ts";
import * as screen from "./screen.ts";

/** A hash of every name and every byte in a folder. */
function fingerprint(folder: string): string {
  const hash = createHash("sha256");
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" }).sort()) {
    const path = join(folder, name);
    hash.update(`${name}\0`).update(statSync(path).isFile() ? readFileSync(path) : "");
  }
  return hash.digest("hex").slice(0, 16);
}

export async function tellStory(channel: DemoChannel, home: Home): Promise<void> {
  const exchange = async (text: string): Promise<void> => {
    await screen.person(text);
    await channel.say(text);
    await screen.mull(await channel.next());
  };

  await screen.step("Ask, then correct the answer");
  await exchange(REQUEST);
  const [space = ""] = readdirSync(home.spaces);
  writeFileSync(join(home.spaces, space, "MEMORY.md"), "- Sends a weekly report on Fridays.\n");
  const before = fingerprint(home.spaces);
  await exchange(CORRECTION);

  await screen.step(
    "The chat goes quiet, so Mull reviews it and tries the lesson",
    "after 1 s here, 10 min by default",
  );
  await screen.mull(await channel.next());
  const learned = fingerprint(home.spaces);
  await exchange("/diff 1");

  await screen.step("A new conversation gets it right first time");
  await exchange("/new");
  await exchange(REQUEST);

  await screen.step("Take it back", "with no model call");
  await exchange("/undo");
  const undone = fingerprint(home.spaces);

  await screen.step("Check the files", "SHA-256 of your whole folder");
  screen.facts({ "before learning": before, "after learning": learned, "after undo": undone });
  if (learned === before || undone !== before) throw new Error("The demo's files are not as they should be.");
  screen.success("The files are as they were, byte for byte.");
}
