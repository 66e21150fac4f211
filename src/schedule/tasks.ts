import { UserError } from "../base/errors.ts";
import { backOff, DAY, MINUTE, SECOND } from "../base/time.ts";
import { findAccount, WEB } from "../chat/accounts.ts";
import { BudgetSpent, budgetDayStart, Unfinished } from "../chat/background.ts";
import { loadConversation } from "../chat/conversations.ts";
import type { Core } from "../chat/core.ts";
import type { Assistant, StatusLine } from "../chat/feature.ts";
import { ModelError } from "../model/model.ts";
import type { Workers } from "../store/workers.ts";
import { literal } from "../text/strings.ts";
import { type Job, loadJob } from "./jobs.ts";
import { nameOf } from "./lines.ts";
import { claim, dueJobs, fail, type JobRun } from "./runs.ts";
import { runTask } from "./task-run.ts";

const AT_ONCE = 3;
const BATCH = 100;
const MOST_ATTEMPTS = 4;
const KEY_PAUSE_MS = 15 * MINUTE;

/** Claims due tasks, and works through the open runs a few at a time. A run that a crash left open is simply still open. */
export class Tasks {
  readonly workers: Workers;
  /** A wrong key or an empty account fails for every space alike, so all tasks wait. */
  private paused = { until: 0, reason: "" };
  private readonly core: Core;
  private readonly assistant: () => Assistant;

  constructor(core: Core, assistant: () => Assistant) {
    this.core = core;
    this.assistant = assistant;
    this.workers = core.store.workers(
      { name: "tasks", atOnce: AT_ONCE },
      (job, closing) => this.work(job, closing),
      core.log,
    );
  }

  async scan(): Promise<void> {
    const { store } = this.core;
    const due = await dueJobs(this.core, "task", Date.now(), BATCH);
    if (due.length > 0) {
      await store.write(async ({ db }) => {
        for (const job of due) await claim(this.core, db, job);
      });
    }
    await this.wakeOpen();
  }

  readonly statusLine: StatusLine = async () =>
    this.paused.until > Date.now() ? `Scheduled tasks: paused. ${literal(this.paused.reason)}` : undefined;

  private async wakeOpen(): Promise<void> {
    const { store, channels } = this.core;
    if (this.paused.until > Date.now() || this.workers.busy >= AT_ONCE || channels.size === 0) return;
    const open = await store.db
      .selectFrom("job_runs")
      .innerJoin("conversations", "conversations.id", "job_runs.conversation")
      .select("job")
      .where("state", "=", "running")
      .where("retry_at", "<=", Date.now())
      .where("channel", "in", [...channels.keys()])
      .orderBy("due_at")
      .limit(BATCH)
      .execute();
    for (const { job } of open)
      if (this.workers.busy < AT_ONCE && !this.workers.isBusy(job)) this.workers.wake(job);
  }

  private async work(id: string, closing: AbortSignal): Promise<void> {
    const { store, log } = this.core;
    // The lock ends with its process, which tells a run that was cut off from one that goes on elsewhere.
    const release = await store.locks.tryAcquire(`task-${id}`);
    if (!release) return;
    try {
      const run = await store.db
        .updateTable("job_runs")
        .set((eb) => ({ attempts: eb("attempts", "+", 1) }))
        .where((eb) => eb.and({ job: id, state: "running" }))
        .where("retry_at", "<=", Date.now())
        .returningAll()
        .executeTakeFirst();
      const job = await loadJob(store.db, id);
      if (!run || !job) return;
      await this.attempt(job, run, closing);
    } finally {
      release();
    }
    // The next in line need not wait for the tick.
    setImmediate(
      () => closing.aborted || this.wakeOpen().catch((err: unknown) => log.error({ err }, "scan failed")),
    );
  }

  private async attempt(job: Job, run: JobRun, closing: AbortSignal): Promise<void> {
    const { core } = this;
    try {
      if (run.attempts > MOST_ATTEMPTS) throw new Unfinished("It was cut off too often.");
      if (await this.hasAccess(job)) await runTask(core, this.assistant(), job, run, closing);
      else
        await core.store.write((tx) =>
          fail(core, tx, run, "The person who set it no longer has access.", true),
        );
    } catch (error) {
      if (closing.aborted) await this.postpone(run, 0, false);
      else await this.recover(job, run, error);
    }
  }

  private async recover(job: Job, run: JobRun, error: unknown): Promise<void> {
    const { store, settings, outbox, log } = this.core;
    const isKnown = error instanceof ModelError || error instanceof Unfinished || error instanceof UserError;
    const reason = isKnown ? error.message : "The cause is in the operator's log.";
    const kind = error instanceof ModelError ? error.kind : undefined;
    const mayRetry = run.attempts < MOST_ATTEMPTS;
    log.warn({ err: error, job: job.id, space: job.space, attempts: run.attempts }, "task failed");

    if (kind === "account") {
      this.paused = { until: Date.now() + KEY_PAUSE_MS, reason };
      await this.postpone(run, 0, false);
    } else if (error instanceof BudgetSpent && mayRetry) {
      await this.postpone(run, budgetDayStart() + DAY, error.hadBegun);
    } else if (kind === "unavailable" && mayRetry) {
      const first = Math.min(settings.MULL_MIN_TASK_SECONDS * SECOND, 2 * MINUTE);
      return this.postpone(run, Date.now() + backOff(run.attempts, first, KEY_PAUSE_MS), true);
    } else return store.write((tx) => fail(this.core, tx, run, reason));

    const text = `The ${nameOf(job)} has to wait. ${literal(reason)} I'll run it when I can.`;
    await outbox.send(await loadConversation(store.db, job.conversation), { text }, `${run.id}-waits`);
  }

  private async postpone({ id, attempts }: JobRun, retry_at: number, counts: boolean): Promise<void> {
    await this.core.store.db
      .updateTable("job_runs")
      .set({ retry_at, attempts: counts ? attempts : attempts - 1 })
      .where((eb) => eb.and({ id, attempts }))
      .execute();
  }

  /** Whether a message from the creator in the job's chat would be let in now. */
  private async hasAccess({ conversation, creator }: Job): Promise<boolean> {
    const { store, access, channels } = this.core;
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
}
