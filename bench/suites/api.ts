import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { homeAt } from "../../src/base/home.ts";
import { silentLog } from "../../src/base/log.ts";
import { packageRoot } from "../../src/base/package.ts";
import { loadSettings } from "../../src/base/settings.ts";
import { DAY } from "../../src/base/time.ts";
import { createKey } from "../../src/server/credentials.ts";
import { preference } from "../../src/store/preferences.ts";
import { openHome } from "../../src/wiring.ts";
import { startFakeModel } from "../../test/support/fakes/model.ts";
import { defineSuite, median, milliseconds } from "../suite.ts";

const SPACES = 10_000;
const MESSAGES = 1_000_000;
const CHANGES = 50_000;
const BUSIEST = "/api/spaces/telegram-0";

const LISTS = {
  spaces: "/api/spaces",
  "spaces, searched": "/api/spaces?q=9999",
  people: "/api/people",
  pairing: "/api/pairing",
  conversations: `${BUSIEST}/conversations`,
  messages: `${BUSIEST}/conversations/telegram:0/messages`,
  runs: `${BUSIEST}/runs`,
  "one trace": `${BUSIEST}/runs/r10`,
  changes: `${BUSIEST}/changes`,
  "changes of all spaces": "/api/changes",
  usage: `${BUSIEST}/usage`,
  "usage of all spaces": "/api/usage",
};

/** A year of history, a tenth of it in one space. */
function fill(file: string): void {
  const database = new Database(file);
  const rows = (count: number, insert: string): void => {
    const age = `(${count} - i) * ${Math.floor((365 * DAY) / count)}`;
    database.exec(`
      with recursive numbers(i) as (select 0 union all select i + 1 from numbers where i < ${count - 1}),
      n as (select i, iif(i % 10 = 0, 0, i % ${SPACES}) as s, ${Date.now()} - ${age} as at from numbers)
      insert into ${insert} from n`);
  };
  database.exec("pragma synchronous = off; pragma cache_size = -400000");
  rows(
    SPACES,
    "accounts (id, space, name, kind, role) select 'telegram:' || i, 'telegram-' || i, 'Person ' || i, 'person', 'member'",
  );
  rows(
    SPACES,
    `conversations (id, space, channel, account, address, is_group, active_at)
    select 'telegram:' || i, 'telegram-' || i, 'telegram', 'telegram:' || i, '{}', 0, at`,
  );
  rows(
    MESSAGES,
    `messages (space, conversation, run, role, text, details, at)
    select 'telegram-' || s, 'telegram:' || s, 'r' || i, 'user', printf('%.120c', 'x'), '{}', at`,
  );
  rows(
    MESSAGES / 2,
    `usage (space, run, purpose, model, input_tokens, cached_tokens, output_tokens, at)
    select 'telegram-' || s, 'r' || i, iif(i % 7, 'chat', 'review'), 'model', 2000, 1500, 100, at`,
  );
  rows(
    CHANGES,
    `changes (id, space, number, origin, run, summary, remark, evidence, touched, state, created_at, updated_at)
    select 'c' || i, 'telegram-' || s, i, 'review', 'r' || i, 'A lesson', '', '[]', '[]', 'kept', at, at`,
  );
  database.close();
}

export default defineSuite<string>({
  rows: Object.fromEntries(
    Object.keys(LISTS).map((name) => [
      name,
      { label: `API at a million messages: ${name}, ms`, target: { atMost: 50 } },
    ]),
  ),
  async measure({ launch }) {
    const home = homeAt(mkdtempSync(join(packageRoot, ".builds", "api-")));
    const core = await openHome(home, loadSettings(home, {}), silentLog);
    const model = await startFakeModel(() => "ok");
    try {
      fill(home.database);
      const headers = { authorization: `Bearer ${(await createKey(core.store.db, "bench", null)).secret}` };
      const bot = launch({
        MULL_HOME: home.root,
        MULL_PORT: "0",
        MULL_MODEL: "model",
        OPENAI_BASE_URL: model.url,
        MULL_EVOLUTION: "off",
      });
      let address: string | undefined;
      while (!address) address = await sleep(50).then(() => preference(core.store.db, "", "console-address"));

      const figures: Record<string, number> = {};
      for (const [name, path] of Object.entries(LISTS)) {
        const call = async (): Promise<void> => {
          const response = await fetch(address + path, { headers });
          const text = await response.text();
          if (!response.ok) throw new Error(`${path}: ${text}`);
        };
        const times: number[] = [];
        while (times.length < 15) times.push(await milliseconds(call));
        figures[name] = median(times);
      }
      await bot.stop();
      return figures;
    } finally {
      await Promise.all([core.close(), model.close()]);
      rmSync(home.root, { recursive: true, force: true });
    }
  },
});
