import type { Db } from "../../store/store.ts";

interface Ending {
  execute(): Promise<unknown>;
}

/** The work that Mull would go on with, each piece by a name that any copy of the home gives it, and how to end it. */
export async function unfinishedIn(db: Db): Promise<Map<string, Ending>> {
  const work = new Map<string, Ending>();
  const ended_at = Date.now();
  for (const { id } of await db.selectFrom("runs").select("id").where("ended_at", "is", null).execute())
    work.set(`run ${id}`, db.updateTable("runs").set({ ended_at }).where("id", "=", id));
  for (const [table, open, ending] of [
    ["approvals", "pending", { state: "denied" }],
    ["job_runs", "running", { state: "silent", ended_at }],
    ["playbook_runs", "open", { state: "cancelled" }],
  ] as const)
    for (const { id } of await db.selectFrom(table).select("id").where("state", "=", open).execute())
      work.set(`${table} ${id}`, db.updateTable(table).set(ending).where("id", "=", id));
  for (const { id } of await db.selectFrom("delegations").select("id").execute())
    work.set(`delegation ${id}`, db.deleteFrom("delegations").where("id", "=", id));
  const waiting = db.selectFrom("inbox").select(["id", "channel", "event"]).where("content", "is not", null);
  for (const { id, channel, event } of await waiting.execute())
    work.set(
      `inbox ${channel} ${event}`,
      db.updateTable("inbox").set({ content: null }).where("id", "=", id),
    );
  const unsent = db.selectFrom("outbox").select("key").where("state", "!=", "sent");
  for (const { key } of await unsent.execute())
    work.set(
      `outbox ${key}`,
      db.updateTable("outbox").set({ state: "sent" }).where("key", "=", key).where("state", "=", "pending"),
    );
  return work;
}
