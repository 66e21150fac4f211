import type { ChildProcess } from "node:child_process";
import { once } from "node:events";

/** Short enough that no tick is passed over, and that a request in flight is answered before it times out. */
const STEP_MS = 250;

/**
 * The time of a spawned `mull`: its timers, `Date` and `performance.now`. It outlasts restarts.
 * `AbortSignal.timeout`, the processes that Mull starts and the fakes keep the real time.
 */
export class Clock {
  private ahead = 0;
  private wrong = 0;
  private isHeld = false;
  private child: ChildProcess | undefined;

  /** What Node must be given to run on this clock. */
  get flags() {
    return ["--import", new URL(`preload.mjs?ahead=${this.ahead}&wrong=${this.wrong}`, import.meta.url).href];
  }

  drive(child: ChildProcess) {
    this.child = child;
    this.isHeld = false;
  }

  /** Until the next start, time passes only when told to, so no deadline is missed on a busy machine. */
  hold() {
    this.isHeld = true;
    return this.jump(0);
  }

  /** Sets `Date` this far from the right time, as a person or a time server would. No time passes. */
  setWrongBy(ms: number) {
    this.wrong = ms;
    return this.jump(0);
  }

  /** Lets this much time pass, with each timer and tick in it. */
  async advance(ms: number) {
    for (let left = ms; left > 0; left -= STEP_MS) await this.jump(Math.min(left, STEP_MS));
  }

  /** Lets time pass until something has happened. */
  async until<Result>(event: Promise<Result>) {
    let isWaiting = true;
    const happened = event.finally(() => {
      isWaiting = false;
    });
    const run = async () => {
      while (isWaiting && this.child?.connected) await this.jump(STEP_MS);
    };
    return (await Promise.all([happened, run()]))[0];
  }

  private async jump(ms: number) {
    this.ahead += ms;
    const { child } = this;
    if (!child?.connected) return;
    const done = new AbortController();
    child.send({ ahead: this.ahead, wrong: this.wrong, isHeld: this.isHeld }, () => {});
    await Promise.race(["message", "disconnect"].map((name) => once(child, name, done)));
    done.abort();
  }
}
