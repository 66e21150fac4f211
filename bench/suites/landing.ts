import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { homeAt } from "../../src/base/home.ts";
import { newId } from "../../src/base/id.ts";
import { silentLog } from "../../src/base/log.ts";
import { packageRoot } from "../../src/base/package.ts";
import { loadSettings } from "../../src/base/settings.ts";
import { appendLines } from "../../src/changes/lines.ts";
import { changeOf } from "../../src/changes/outcome.ts";
import { type Conversation, touchConversation } from "../../src/chat/conversations.ts";
import type { Core } from "../../src/chat/core.ts";
import { reverseInChat } from "../../src/evolution/commands.ts";
import { openHome } from "../../src/wiring.ts";
import { textFile } from "../../src/workspace/file.ts";
import { defineSuite, median, milliseconds } from "../suite.ts";

const CHANGES = 1000;
const SAMPLES = 15;
/** The last hundred changes are left unpacked, as on a busy day. */
const PACKED_AT = 900;
const target = { atMost: 150 };

const conversation: Conversation = {
  ...{ id: "telegram:1", space: "telegram-1", channel: "telegram", account: "telegram:1" },
  ...{ address: { chat: "1" }, isGroup: false },
};

/** Every change appends to one file, which gives an old change's undo the most to merge. */
async function measureIn(core: Core): Promise<Record<"landing" | "latest" | "oldest", number>> {
  const { space } = conversation;
  await touchConversation(core.store.db, conversation);
  const land = (): Promise<unknown> => {
    const [key, before] = [newId(), core.workspace.jail(space).read("MEMORY.md")];
    const words = Array.from({ length: 5 }, () => Math.random().toString(36).slice(2, 8));
    const after = textFile(appendLines(before?.bytes.toString() ?? "", `- ${words.join(" ")}`));
    return core.ledger
      .land({
        space,
        origin: "chat",
        run: key,
        key,
        files: [{ path: "MEMORY.md", before, after }],
      })
      .then(changeOf);
  };
  const undo = async (number: number): Promise<void> => {
    const { text } = await reverseInChat(core, "undo", { number }, { conversation, key: newId() });
    if (!text.startsWith("Undone")) throw new Error(text);
  };
  const timed = async (work: (index: number) => Promise<unknown>): Promise<number> => {
    const times: number[] = [];
    for (let index = 0; index < SAMPLES; index++) times.push(await milliseconds(() => work(index)));
    return median(times);
  };
  for (let count = 1; count <= CHANGES; count++) {
    await land();
    if (count === PACKED_AT) await core.ledger.pack(space);
  }
  return {
    landing: await timed(land),
    latest: await timed((index) => undo(CHANGES + SAMPLES - index)),
    oldest: await timed((index) => undo(1 + index)),
  };
}

export default defineSuite({
  rows: {
    landing: { label: "Landing after 1,000 changes, ms", target },
    latest: { label: "Undoing the latest of them, ms", target },
    oldest: { label: "Undoing the oldest of them, ms", target },
  },
  async measure() {
    mkdirSync(join(packageRoot, ".builds"), { recursive: true });
    const home = homeAt(mkdtempSync(join(packageRoot, ".builds", "landing-")));
    const core = await openHome(home, loadSettings(home, {}), silentLog);
    try {
      return await measureIn(core);
    } finally {
      await core.close();
      rmSync(home.root, { recursive: true, force: true });
    }
  },
});
