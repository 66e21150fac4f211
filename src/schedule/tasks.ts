import { Unfinished } from "../background/run.ts";
import { JobRunner } from "../background/runner.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import { mayWork } from "../chat/admission.ts";
import { type Conversation, loadConversation } from "../chat/conversations.ts";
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
/** Only the platform knows when someone who has left an organisation is back. */
const ASK_AGAIN_MS = 5 * MINUTE;

/** Works through the open runs of tasks. A run that a crash left open is simply still open. */
export function taskRunner(
  core: Parts,
  assistant: () => Assistant,
): JobRunner<{ job: Job; run: JobRun; chat: Conversation; failures: number }> {
  const { store, settings, channels, outbox, access } = core;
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
        .innerJoin("jobs", "jobs.id", "job_runs.job")
        .select("job")
        .where("job_runs.state", "=", "running")
        .where(mayWork(settings, "jobs.creator"))
        .where("retry_at", "<=", Date.now())
        .where("jobs.channel", "in", [...channels.keys()])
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
      if (!run || !job) return undefined;
      return {
        job,
        run,
        chat: await loadConversation(store.db, run.conversation),
        failures: run.attempts - 1,
      };
    },

    holderOf: ({ job, chat }) => ({ place: chat.account, person: job.creator }),

    async run({ job, run, chat, failures }, closing) {
      if (run.attempts > MOST_ATTEMPTS) throw new Unfinished("It was cut off too often.");
      if (await access.isAdmitted(job.creator, channels, chat))
        return runTask(core, assistant(), job, run, closing);
      await putOff(store.db, run, Date.now() + ASK_AGAIN_MS, failures);
    },

    async postpone(tx, { job, run, chat, failures: earlier }, { cause, reason, failures, retryAt, isFinal }) {
      if (isFinal) return fail(core, tx, run, reason);
      await putOff(tx.db, run, retryAt, cause === "account" ? earlier : failures);
      if (cause === "unavailable") return;
      const text = `The ${nameOf(job)} has to wait. ${literal(reason)} I'll run it when I can.`;
      await outbox.enqueue(tx, chat, { text }, `${run.id}-waits`);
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
