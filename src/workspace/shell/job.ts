import { MB } from "../../base/bytes.ts";
import type { Draft } from "../draft.ts";

export const SPACE = "/space";
export const TEMPORARY_BYTES = 256 * MB;
export const MAX_OUTPUT_BYTES = MB;

export type Limit = "time" | "memory" | "output" | "disk";

/** The addresses at which a command may connect to a URL's host. Throws a UserError that says why, if none. */
export type Reach = (url: URL) => Promise<string[]>;

/** One command, with everything about it decided. */
export interface Job {
  command: string;
  draft: Draft;
  /** Nothing that it writes survives. */
  throwaway: boolean;
  reach: Reach | undefined;
  env: Record<string, string>;
  seconds: number;
  megabytes: number;
  quotaBytes: number;
  signal: AbortSignal | undefined;
}

/** What was done to bring a space back under its limit, by path. */
export interface TakenBack {
  removed: string[];
  /** Cut back to the length that they had. */
  cut: string[];
}

export interface ShellResult {
  /** Standard output and standard error together. */
  output: string;
  exitCode: number;
  /** The limit that it ran into. */
  exceeded?: Limit;
  takenBack?: TakenBack;
  /** Why connections were refused. */
  refusals?: string[];
}
