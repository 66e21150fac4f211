import { setImmediate as breathe, setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import { loadConversation } from "../chat/conversations.ts";
import type { Uses } from "../chat/core.ts";
import type { ButtonHandlers, CommandContext } from "../chat/feature.ts";
import type { Db } from "../store/store.ts";
import { literal } from "../text/strings.ts";
import { assertMayChange, createJob, deleteJob, type Job, loadJob } from "./jobs.ts";
import { confirmation, lateMark } from "./lines.ts";
import { BATCH, claim, dueJobs, finish } from "./runs.ts";

type Parts = Uses<"settings" | "log" | "store" | "outbox" | "channels">;

/** Reaches past the next tick, so that a reminder leaves at its time rather than at the tick after it. */
const LOOK_AHEAD_MS = 1.2 * SECOND;
const SNOOZE = "in 10 minutes";

/** Sends the reminders that are due, and waits for those that come before the next tick. */
export async function sendReminders(core: Parts, closing: AbortSignal): Promise<void> {
  const horizon = Date.now() + LOOK_AHEAD_MS;
  while (!closing.aborted) {
    const coming = await dueJobs(core, "text", Math.min(horizon, Date.now() + LOOK_AHEAD_MS), BATCH);
    if (coming.length === 0) return;
    const due = coming.filter(({ next_at }) => (next_at ?? 0) <= Date.now());
    if (due.length === 0) {
      const wait = (coming[0]?.next_at ?? 0) - Date.now();
      await sleep(Math.min(Math.max(wait, 1), LOOK_AHEAD_MS), undefined, { signal: closing });
      continue;
    }
    await core.store.write(async (tx) => {
      for (const job of due) {
        const run = await claim(core, tx, job);
        if (!run) continue;
        await finish(core, tx, run, {
          text: `Reminder: ${literal(job.content)}${await lateMark(tx.db, core.settings, job, run.due_at)}`,
          buttons: [
            { label: "Done", data: `done:${job.id}:${run.id}` },
            { label: "Snooze", data: `snooze:${job.id}:${run.id}` },
          ],
        });
      }
    });
    await breathe();
  }
}

/** A snooze is a one-off job with the id of the run that it repeats, so a second press finds it. */
export function reminderButtons({ store, settings }: Parts): ButtonHandlers {
  return {
    done: (context) =>
      store.write(async ({ db }) => {
        const snoozed = await loadJob(db, (await pressed(db, context)).run);
        if (snoozed?.state === "active") await deleteJob(db, snoozed);
        return "Marked as done.";
      }),
    snooze: (context) =>
      store.write(async ({ db }) => {
        const { job, run } = await pressed(db, context);
        const earlier = await loadJob(db, run);
        if (earlier?.state === "done")
          return "That was snoozed already. Use the button under the newer reminder.";
        const chat = await loadConversation(db, job.conversation);
        const fields = { at: SNOOZE, text: job.content };
        return confirmation(
          db,
          settings,
          "Snoozed",
          earlier ?? (await createJob(db, settings, chat, job.creator, fields, run)),
        );
      }),
  };
}

async function pressed(
  db: Db,
  { args, conversation, actor }: CommandContext,
): Promise<{ job: Job; run: string }> {
  const [id = "", run = ""] = args.split(":");
  const job = await loadJob(db, id);
  const other = await loadJob(db, run);
  if (
    job?.space !== conversation.space ||
    !/^[0-9a-f]{16}$/.test(run) ||
    (other && other.space !== job.space)
  )
    throw new UserError("That reminder is gone.");
  for (const one of other ? [job, other] : [job]) await assertMayChange(db, one, actor);
  return { job, run };
}
