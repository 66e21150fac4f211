import { Unfinished } from "../background/run.ts";
import { JobRunner } from "../background/runner.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import { findAccount, WEB } from "../chat/accounts.ts";
import { loadConversation } from "../chat/conversations.ts";
import type { RunParts, Uses } from "../chat/core.ts";
import type { Assistant } from "../chat/feature.ts";
import type { Db } from "../store/store.ts";
import { literal } from "../text/strings.ts";
import { type Job, loadJob } from "./jobs.ts";
import { nameOf } from "./lines.ts";
import { fail, type JobRun } from "./runs.ts";
import { runTask } from "./task-run.ts";

type Parts = RunParts & Uses<"ledger" | "outbox" | "access" | "channels">;

const MOST_ATTEMPTS = 4;

/** Works through the open runs of tasks. A run that a crash left open is simply still open. */
export function taskRunner(
  core: Parts,
  assistant: () => Assistant,
): JobRunner<{ job: Job; run: JobRun; failures: number }> {
  const { store, settings, channels, outbox } = core;
  return new JobRunner(core, {
    name: "tasks",
    atOnce: 3,
    retry: {
      firstMs: () => Math.min(settings.MULL_MIN_TASK_SECONDS * SECOND, 2 * MINUTE),
      longestMs: 15 * MINUTE,
      attempts: { budget: MOST_ATTEMPTS, unavailable: MOST_ATTEMPTS, unfinished: 1, other: 1 },
    },

    async due(limit) {
      if (channels.size === 0) return [];
      const open = await store.db
        .selectFrom("job_runs")
        .innerJoin("conversations", "conversations.id", "job_runs.conversation")
        .select("job")
        .where("state", "=", "running")
        .where("retry_at", "<=", Date.now())
        .where("channel", "in", [...channels.keys()])
        .orderBy("due_at")
        .limit(limit)
        .execute();
      return open.map(({ job }) => job);
    },

    // An attempt is counted before it begins, so that one which takes the process down counts too.
    async claim(id) {
      const run = await store.db
        .updateTable("job_runs")
        .set((eb) => ({ attempts: eb("attempts", "+", 1) }))
        .where((eb) => eb.and({ job: id, state: "running" }))
        .where("retry_at", "<=", Date.now())
        .returningAll()
        .executeTakeFirst();
      const job = await loadJob(store.db, id);
      return run && job && { job, run, failures: run.attempts - 1 };
    },

    async run({ job, run }, closing) {
      if (run.attempts > MOST_ATTEMPTS) throw new Unfinished("It was cut off too often.");
      if (await hasAccess(core, job)) return runTask(core, assistant(), job, run, closing);
      await store.write((tx) => fail(core, tx, run, "The person who set it no longer has access.", true));
    },

    async postpone(tx, { job, run, failures: earlier }, { cause, reason, failures, retryAt, isFinal }) {
      if (isFinal) return fail(core, tx, run, reason);
      await putOff(tx.db, run, retryAt, cause === "account" ? earlier : failures);
      if (cause === "unavailable") return;
      const text = `The ${nameOf(job)} has to wait. ${literal(reason)} I'll run it when I can.`;
      await outbox.enqueue(tx, await loadConversation(tx.db, job.conversation), { text }, `${run.id}-waits`);
    },

    interrupted: ({ run, failures }) => putOff(store.db, run, 0, failures),
  });
}

async function putOff(db: Db, { id, attempts }: JobRun, retry_at: number, failures: number): Promise<void> {
  await db
    .updateTable("job_runs")
    .set({ retry_at, attempts: failures })
    .where((eb) => eb.and({ id, attempts }))
    .execute();
}

/** Whether a message from the creator in the job's chat would be let in now. */
async function hasAccess(
  { store, access, channels }: Parts,
  { conversation, creator }: Job,
): Promise<boolean> {
  const { account, address, isGroup, channel: name } = await loadConversation(store.db, conversation);
  const place = await findAccount(store.db, account);
  if (!place) return false;
  if (!isGroup || name === WEB) return access.isAdmitted(place, channels);
  if (access.mayChat(place)) return true;
  const channel = channels.get(name);
  if (!channel) return false;
  return access.isColleague(channel, {
    sender: { id: creator.slice(name.length + 1), name: "" },
    address,
    group: { id: address.chat, title: "" },
  });
}
