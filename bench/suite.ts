export interface Row {
  label: string;
  /** A ratio to the baseline, or a ceiling for Mull's own figure. */
  target?: { ratio: number } | { atMost: number };
}

/** One bot in one round. Its processes and its home are removed when the round ends. */
export interface Subject {
  name: "baseline" | "mull";
  /** Starts the bot. Each launch of a round has the same home, which is empty at first. */
  launch(env: Record<string, string>): RunningBot;
}

export interface RunningBot {
  residentMegabytes(): number;
  stop(): Promise<void>;
}

/** Each file in suites/ exports one of these as its default. */
export interface Suite<Key extends string = string> {
  /** The script that Mull is compared with. Without one, only Mull is measured. */
  baseline?: URL;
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

export async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
