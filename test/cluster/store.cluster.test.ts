import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import * as fc from "fast-check";
import { sql } from "kysely";
import { expect, onTestFinished, test, vi } from "vitest";
import { silentLog } from "../../src/base/log.ts";
import { loadSettings, secretsIn } from "../../src/base/settings.ts";
import { Repository } from "../../src/changes/git.ts";
import { Ledger } from "../../src/changes/ledger.ts";
import { openPostgresStore } from "../../src/store/postgres/store.ts";
import { preference, setPreference } from "../../src/store/preferences.ts";
import { StoreAway } from "../../src/store/store.ts";
import { prepareHome, Workspace } from "../../src/workspace/workspace.ts";
import { eventually, snapshot } from "../support/bot.ts";
import { newHome } from "../support/mull.ts";
import { postgres } from "./nodes.ts";

async function open(url: string) {
  const store = await openPostgresStore(url, silentLog);
  onTestFinished(() => store.close());
  return store;
}

/** Reaches the database through a line that can be broken, or can go dead without a word. */
async function lineTo(url: string) {
  const sockets: Socket[] = [];
  const target = new URL(url);
  const server = createServer((near) => {
    const far = connect(Number(target.port), target.hostname);
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => sockets.splice(0).map((socket) => socket.destroy());
  onTestFinished(() => {
    cut();
    server.close();
  });
  return {
    url: url.replace(target.port, String((server.address() as AddressInfo).port)),
    cut,
    silence: () => sockets.map((socket) => socket.unpipe()),
  };
}

test("any text comes back as it was stored", async () => {
  const { db } = await open(await postgres.newDatabase());
  const text = fc.string({ unit: fc.constantFrom("\0", "\ufdd0", "0", "1", "\\", "'", "é", "😀") });
  const roundTrip = async (value: string) => {
    await setPreference(db, "space", "name", value);
    expect(await preference(db, "space", "name")).toBe(value);
  };
  await fc.assert(fc.property(text, roundTrip), { seed: 1 });
});

test("transactions of several processes are serial", async () => {
  const url = await postgres.newDatabase();
  const stores = await Promise.all([open(url), open(url), open(url)]);
  const counts = Array.from({ length: 60 }, (_, index) =>
    stores[index % 3]!.write(async ({ db }) =>
      setPreference(db, "", "count", String(Number((await preference(db, "", "count")) ?? 0) + 1)),
    ),
  );
  await Promise.all(counts);
  expect(await preference(stores[0]!.db, "", "count")).toBe("60");
});

test("a node that is cut off inside a transaction holds up the others for under 15 s, and notices", async () => {
  const url = await postgres.newDatabase();
  const line = await lineTo(url);
  const [cutOff, other] = [await open(line.url), await open(url)];
  let passed: Promise<void> | undefined;
  const stale = cutOff.write(async ({ db }) => {
    await setPreference(db, "", "stale", "yes");
    line.silence();
    passed = setPreference(other.db, "", "fresh", "yes");
  });
  await expect(stale).rejects.toThrow(StoreAway);
  await passed;
  expect(await other.db.selectFrom("preferences").select("name").execute()).toEqual([{ name: "fresh" }]);
}, 15_000);

test.each(["commitHandEdits", "commitPending", "acceptPending", "write"] as const)(
  "a node that stalls before %s, loses its lock and goes on, disturbs no later change",
  async (step) => {
    const [url, home] = [await postgres.newDatabase(), newHome()];
    const line = await lineTo(url);
    const [slow, other] = [await open(line.url), await open(url)];
    prepareHome(home);
    const workspace = new Workspace(home, loadSettings(home, {}));
    const ledgerOn = (store: typeof slow) =>
      new Ledger({ store, workspace, gates: [], log: silentLog, keys: () => [], tell: async () => {} });
    const save = (store: typeof slow, text: string) => {
      const draft = workspace.draft("ana");
      draft.put("MEMORY.md", { bytes: Buffer.from(text), executable: false });
      const landing = { space: "ana", origin: "chat", run: text, key: text, files: draft.changes } as const;
      return ledgerOn(store).land(landing);
    };
    const state = () => ({
      files: snapshot(join(home.spaces, "ana")),
      refs: execFileSync("git", ["--git-dir", join(home.history, "ana.git"), "show-ref"]).toString(),
    });
    workspace.write("ana", "MEMORY.md", { bytes: Buffer.from("by hand"), executable: false });

    let expected: ReturnType<typeof state> | undefined;
    const stall = async () => {
      line.cut();
      // The first of these only finishes what the stalled node had recorded.
      await ledgerOn(other).locked("ana", async () => {});
      await save(other, "fresh");
      expected = state();
      await eventually(() => slow.cluster?.afresh(() => slow.cluster?.confirm()));
    };
    if (step === "write") {
      const { write } = slow;
      vi.spyOn(slow, "write").mockImplementationOnce((work) => write(work).finally(stall));
    } else {
      const original: (...args: any[]) => Promise<void> = Repository.prototype[step];
      const spy = vi.spyOn(Repository.prototype, step);
      spy.mockImplementationOnce(async function (this: Repository, ...args: any[]) {
        await stall();
        return original.apply(this, args);
      });
      onTestFinished(() => spy.mockRestore());
    }
    await save(slow, "stale").catch(() => {});
    expect(expected?.files).toEqual({ "MEMORY.md": "fresh" });
    expect(state()).toEqual(expected);
  },
);

test("work that began under a lost lock cannot write, even once its node is back", async () => {
  const line = await lineTo(await postgres.newDatabase());
  const { db, locks, cluster } = await open(line.url);
  await locks.hold("anything", async () => {
    line.cut();
    await eventually(() => cluster?.afresh(() => setPreference(db, "", "fresh", "yes")));
    await expect(setPreference(db, "", "stale", "yes")).rejects.toThrow(StoreAway);
  });
});

test("the database's address is a secret, and a copy of the settings for a scratch home lacks it", () => {
  const url = "postgres://mull:open-sesame@db/mull";
  const settings = loadSettings(newHome(), { MULL_DATABASE_URL: url });
  expect(secretsIn(settings)).toEqual([url, "open-sesame"]);
  expect({ ...settings }.MULL_DATABASE_URL).toBeUndefined();
});

test("work that was queued while the database's clock was ahead is not left waiting", async () => {
  const store = await open(await postgres.newDatabase());
  const drained: string[] = [];
  const workers = store.workers({ name: "runs" }, async (key) => void drained.push(key), silentLog);
  await store.cluster!.join();
  await sql`select graphile_worker.add_job('runs', '{"key":"chat"}', run_at => now() + interval '100 days',
    job_key => 'runs chat')`.execute(store.db);
  await store.cluster!.tidy();
  workers.wake("chat");
  await eventually(() => expect(drained).toEqual(["chat"]));
});
