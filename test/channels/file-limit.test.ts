import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { silentLog } from "../../src/base/log.ts";
import { createDiscordChannel } from "../../src/channels/discord/channel.ts";
import type { Outgoing } from "../../src/chat/channel.ts";
import { exportSpace } from "../../src/privacy/export.ts";
import { putFile } from "../support/bot.ts";
import { openCore } from "../support/core.ts";
import { checkMessage } from "../support/fakes/discord-rules.ts";

test("an export comes in parts that its channel can send", async () => {
  const core = await openCore();
  const conversation = { channel: "discord", space: "discord-1" };
  const folder = core.workspace.jail(conversation.space).roots.space;
  for (const name of "ab") putFile(join(folder, `files/${name}.bin`), randomBytes(11 * 2 ** 20));
  const discord = createDiscordChannel({ token: "unused", messageContent: false, log: silentLog });
  const files: any[] = [];
  const outbox = { send: async (_: unknown, message: Outgoing) => files.push(...message.files!) };
  const channels = new Map([["discord", discord]]);
  const words = await exportSpace({ ...core, channels, outbox } as any, { conversation, key: "k" } as any);
  expect(words).toContain("2 zips of at most 20 MB");
  expect(files).toHaveLength(2);
  expect(() => checkMessage({}, files)).not.toThrow();
});
