import { CompiledQuery } from "kysely";
import type { Home } from "../../base/home.ts";
import { revocationOf } from "../../chat/access.ts";
import { firstSpaceOf, updateAccount } from "../../chat/accounts.ts";
import { moveAccount } from "../../chat/link.ts";
import { setPreference } from "../../store/preferences.ts";
import type { Row } from "../../store/schema.ts";
import type { Db } from "../../store/store.ts";
import { snapshotOf } from "./sqlite.ts";

// What has happened in a home since a backup, and must stay so when the backup replaces it.

/** Each backup leaves this preference in the home. A home that has it went on from that backup. */
export const markOfBackup = (id: string): [space: string, name: string] => ["", `backup ${id}`];

const QUERIES = {
  accounts: "select * from accounts",
  preferences: "select * from preferences where space = ''",
  credentials: "select id from credentials",
  grants: "select id from grants",
  changes: "select id from changes",
  runs: "select id from runs",
  jobs: "select id, rule, state, next_at from jobs",
  outbox: "select key from outbox where state = 'sent'",
} as const;

export type Present = { [Table in keyof typeof QUERIES]: Row<Table>[] };

/** Gives nothing if the home has no database that can be read. It is not converted, nor written to. */
export async function readPresent(home: Home, url: string | undefined): Promise<Present | undefined> {
  const snapshot = await snapshotOf(home, url).catch(() => undefined);
  if (!snapshot) return undefined;
  try {
    const present: Record<string, unknown[]> = {};
    for (const [table, sql] of Object.entries(QUERIES))
      present[table] = await snapshot.rows(CompiledQuery.raw(sql));
    return present as Present;
  } catch {
    return undefined;
  } finally {
    await snapshot.close();
  }
}

/** A new home, or an older one, lacks a key because it never had it. Only one that went on has revoked it. */
export async function wentOnFrom(backup: Db, id: string | undefined, present: Present): Promise<boolean> {
  if (id) return present.preferences.some(({ name }) => name === markOfBackup(id)[1]);
  // A backup by Mull 0.1.0 left no mark, but these ids are random.
  for (const table of ["credentials", "changes", "runs"] as const) {
    const known = new Set(present[table].map((row) => row.id));
    const rows = await backup.selectFrom(table).select("id").execute();
    if (rows.some((row) => known.has(row.id))) return true;
  }
  return false;
}

/** Takes from the backup all access that has been withdrawn. Resolves with the accounts that it shuts out. */
export async function withdrawAgain(backup: Db, present: Present, wentOn: boolean): Promise<string[]> {
  const now = new Map(present.accounts.map((account) => [account.id, account]));
  const revoked = new Set(present.preferences.filter(({ value }) => value).map(({ name }) => name));
  const shutOut: string[] = [];
  for (const { id } of present.accounts)
    if (revoked.has(revocationOf(id)[1])) await setPreference(backup, ...revocationOf(id), "yes");
  for (const { id, role, space } of await backup.selectFrom("accounts").selectAll().execute()) {
    const account = now.get(id);
    // In another home, a stranger may just be someone who has not been paired there.
    if (role !== "stranger" && account?.role === "stranger" && (wentOn || revoked.has(revocationOf(id)[1]))) {
      await updateAccount(backup, id, { role: "stranger" });
      shutOut.push(id);
    }
    if (wentOn && account?.kind === "person" && account.space !== space && space !== firstSpaceOf(id)) {
      const open = backup.updateTable("runs").where("account", "=", id).where("ended_at", "is", null);
      await open.set({ ended_at: Date.now() }).execute();
      await moveAccount(backup, id, space, firstSpaceOf(id));
    }
  }
  for (const table of wentOn ? (["credentials", "grants"] as const) : []) {
    const kept = new Set(present[table].map(({ id }) => id));
    for (const { id } of await backup.selectFrom(table).select("id").execute())
      if (!kept.has(id)) await backup.deleteFrom(table).where("id", "=", id).execute();
  }
  return shutOut;
}

/** Replies, reminders and tasks that have gone out since must not go out twice. */
export async function skipDelivered(backup: Db, present: Present): Promise<void> {
  for (const { id, rule, state, next_at } of present.jobs)
    await backup
      .updateTable("jobs")
      .set({ state, next_at })
      .where((eb) => eb.and({ id, rule }))
      .execute();
  const sent = new Set(present.outbox.map(({ key }) => key));
  for (const { key } of await backup
    .selectFrom("outbox")
    .select("key")
    .where("state", "=", "pending")
    .execute())
    if (sent.has(key))
      await backup.updateTable("outbox").set({ state: "sent" }).where("key", "=", key).execute();
}
