import { MB } from "../../base/bytes.ts";
import type { Draft } from "../draft.ts";

export const SPACE = "/space";
export const TEMPORARY_BYTES = 256 * MB;
export const MAX_OUTPUT_BYTES = MB;

export type Limit = "time" | "memory" | "output" | "disk";

/** One command, with everything about it decided. */
export interface Job {
  command: string;
  draft: Draft;
  /** Nothing that it writes survives. */
  throwaway: boolean;
  network: boolean;
  env: Record<string, string>;
  seconds: number;
  megabytes: number;
  quotaBytes: number;
  signal: AbortSignal | undefined;
}

export interface ShellResult {
  /** Standard output and standard error together. */
  output: string;
  exitCode: number;
  /** The limit that it ran into. */
  exceeded?: Limit;
}
