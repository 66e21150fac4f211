import { setTimeout as sleep } from "node:timers/promises";

export interface Row {
  label: string;
  /** A ratio to the baseline, or a ceiling for Mull's own figure. */
  target?: { ratio: number } | { atMost: number };
}

/** One bot in one round. Its processes and its home are removed when the round ends. */
export interface Subject {
  name: "baseline" | "mull" | "openclaw";
  /** How many times the usual size the suite is to make its inputs. */
  scale: number;
  home: string;
  /** Starts the bot. Each launch of a round has the same home, which is empty at first. */
  launch(env: Record<string, string>): RunningBot;
  /** Runs a `mull` command on that home, and resolves with what it prints. */
  command(args: string[], env: Record<string, string>): Promise<string>;
}

export interface Program {
  node: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  cwd?: string;
}

export interface RunningBot {
  residentMegabytes(): number;
  stop(): Promise<void>;
}

/** Each file in suites/ exports one of these as its default. */
export interface Suite<Key extends string = string> {
  /** The script that Mull is compared with. Without one, only Mull is measured. */
  baseline?: URL;
  /** With --openclaw, OpenClaw is measured too. */
  suitsOpenClaw?: boolean;
  /** Mull is measured again at ten times the size. */
  scales?: boolean;
  rows: Record<Key, Row>;
  measure(subject: Subject): Promise<Partial<Record<Key, number>>>;
}

export function defineSuite<Key extends string>(suite: Suite<Key>): Suite<Key> {
  return suite;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)]! + sorted[Math.floor(sorted.length / 2)]!) / 2;
}

export async function medianOf(
  times: number,
  pauseMs: number,
  work: () => Promise<unknown>,
): Promise<number> {
  const samples: number[] = [];
  while (samples.length < times) {
    await sleep(pauseMs);
    samples.push(await milliseconds(work));
  }
  return median(samples);
}

export async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
