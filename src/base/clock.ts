import { MINUTE } from "./time.ts";

/** Less than this is drift, or the difference between two machines. */
export const SLACK_MS: number = MINUTE;

/** Returns a function that says how far the clock has been set since it last asked, or 0. Back is negative. */
export function clockJumps(): () => number {
  const offset = (): number => Date.now() - performance.now();
  let known = offset();
  return () => {
    const jump = offset() - known;
    if (Math.abs(jump) < SLACK_MS) return 0;
    known += jump;
    return jump;
  };
}
