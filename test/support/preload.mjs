// Loaded with `--import` into a `mull` that has a test's clock. It is JavaScript, since stripping types slows a start.
//
// Time passes as usual, until the test holds it or moves it on: see clock.ts.
// When a test ends, its process can be kept for the next: see warm.ts.
import { flushCompileCache, syncBuiltinESMExports } from "node:module";
import promises from "node:timers/promises";
import { pathToFileURL } from "node:url";

const {
  setTimeout: realTimeout,
  setInterval: realInterval,
  clearTimeout: realClear,
  Date: RealDate,
} = globalThis;
const realSleep = promises.setTimeout;
const realElapsed = performance.now.bind(performance);

/** Pauses this short poll for a lock or a child process, so they go on while the time is held. */
const BRIEF_MS = 100;
const NEVER = 2 ** 31 - 1;

let ahead = Number(new URL(import.meta.url).searchParams.get("ahead"));
let held;
/** How far the clock has been set, with no time passing. */
let wrong = Number(new URL(import.meta.url).searchParams.get("wrong"));
const now = () => (held?.now ?? RealDate.now()) + ahead + wrong;
/** What earlier tests let pass in this process, since `performance.now` never goes back. */
let passed = 0;
const elapsed = () => (held?.elapsed ?? realElapsed()) + ahead + passed;
const pending = new Set();

/** A real timer, which is set anew after each jump. */
class Timer {
  #run;
  #ms;
  #due;
  #real;
  #hasRef = true;
  #isCleared = false;

  constructor(run, ms) {
    this.#run = run;
    this.#ms = Math.max(Number(ms) || 0, 1);
    this.refresh();
  }
  static byDue = (one, other) => one.#due - other.#due;
  set(ms = this.#due - elapsed()) {
    realClear(this.#real);
    const wait = held && ms > 0 && this.#ms > BRIEF_MS ? NEVER : Math.max(Math.ceil(ms), 1);
    this.#real = realTimeout(() => pending.delete(this) && this.#run(), wait);
    return this.#hasRef ? this : this.unref();
  }
  refresh() {
    if (this.#isCleared) return this;
    this.#due = elapsed() + this.#ms;
    pending.add(this);
    return this.set(this.#ms);
  }
  close() {
    this.#isCleared = true;
    pending.delete(this);
    realClear(this.#real);
    return this;
  }
  ref() {
    this.#hasRef = true;
    this.#real.ref();
    return this;
  }
  unref() {
    this.#hasRef = false;
    this.#real.unref();
    return this;
  }
  hasRef() {
    return this.#hasRef;
  }
  [Symbol.dispose]() {
    this.close();
  }
}

globalThis.setTimeout = (run, ms, ...args) => new Timer(() => run(...args), ms);
globalThis.setInterval = (run, ms, ...args) => {
  const timer = new Timer(() => timer.refresh() && run(...args), ms);
  return timer;
};
globalThis.clearTimeout = (timer) => void (timer instanceof Timer ? timer.close() : realClear(timer));
globalThis.clearInterval = clearTimeout;
promises.setTimeout = (ms, value, { signal, ref = true } = {}) =>
  new Promise((resolve, reject) => {
    // Node's own function makes the error.
    const abort = () => timer.close() && realSleep(0, value, { signal }).catch(reject);
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    }, ms);
    if (!ref) timer.unref();
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort, { once: true });
  });
syncBuiltinESMExports();
performance.now = elapsed;
globalThis.Date = new Proxy(RealDate, {
  construct: (_, args, target) => Reflect.construct(RealDate, args.length > 0 ? args : [now()], target),
  get: (_, key) => (key === "now" ? now : RealDate[key]),
});

/** Resolves after a moment in which the process had little to do, and waited for no file. */
async function quiet() {
  for (let isBusy = true; isBusy; ) {
    const before = performance.eventLoopUtilization();
    await realSleep(4);
    isBusy =
      performance.eventLoopUtilization(before).utilization > 0.25 ||
      process.getActiveResourcesInfo().some((name) => name.startsWith("FSReq"));
  }
}

/** Stops the command as SIGTERM would, and clears up after it instead of exiting. */
async function retire() {
  const { exit } = process;
  await new Promise((resolve) => {
    process.exit = resolve;
    process.emit("SIGTERM");
  });
  if (process.exitCode) exit();
  await quiet();
  process.exit = exit;
  for (const timer of pending) timer.close();
  for (const event of ["SIGINT", "SIGTERM", "uncaughtException"]) process.removeAllListeners(event);
  [passed, ahead, wrong, held] = [passed + ahead, 0, 0, undefined];
  process.channel.ref();
  process.send("retired");
}

let starts = 0;

/** Runs the built command's entry point again. What that imports is loaded already. */
function startAgain(env) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.channel.unref();
  import(new URL(`chunks/main.js?${++starts}`, pathToFileURL(process.argv[1])));
}

process.on("message", async (time) => {
  if (time === "retire") return retire();
  if (time.env) return startAgain(time.env);
  ({ ahead, wrong } = time);
  if (time.isHeld) held ??= { now: RealDate.now(), elapsed: realElapsed() };
  for (const timer of [...pending].sort(Timer.byDue)) timer.set();
  await quiet();
  process.send("quiet", () => {});
});
process.channel.unref();

// Node writes its compile cache on exit, but most of these processes are killed.
realInterval(flushCompileCache, 500).unref();
