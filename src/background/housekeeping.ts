import { type ScheduledTask, schedule } from "node-cron";
import { DAY } from "../base/time.ts";

/** Housekeeping deletes what is a week old or more, so after such a leap it gives the clock a day to be corrected. */
const DOUBTFUL_LEAP_MS = 7 * DAY;

/** Runs the hourly clean-up. */
export class Housekeeping implements Disposable {
  private readonly work: () => unknown;
  private task: ScheduledTask;
  private pausedUntil = 0;

  constructor(work: () => unknown) {
    this.work = work;
    this.task = this.schedule();
  }

  /** node-cron would walk through all the time that it seems to have missed, so its task is made anew. */
  followJump(jump: number): void {
    this.task.destroy();
    this.task = this.schedule();
    if (jump > DOUBTFUL_LEAP_MS) this.pausedUntil = performance.now() + DAY;
    if (jump < 0) this.pausedUntil = 0;
  }

  [Symbol.dispose](): void {
    this.task.destroy();
  }

  private schedule(): ScheduledTask {
    const run = (): unknown => performance.now() < this.pausedUntil || this.work();
    return schedule("17 * * * *", run, { suppressMissedWarning: true });
  }
}
