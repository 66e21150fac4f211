import { mkdirSync } from "node:fs";
import { bulkhead } from "cockatiel";
import { MB } from "../../base/bytes.ts";
import { messageOf, UserError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { Settings } from "../../base/settings.ts";
import { oneLine } from "../../text/strings.ts";
import type { Draft } from "../draft.ts";
import type { Workspace } from "../workspace.ts";
import { runInBubblewrap } from "./bubblewrap.ts";
import type { Job, Reach, ShellResult } from "./job.ts";
import { runInJustBash } from "./just-bash.ts";
import { Quota } from "./quota.ts";
import type { Check } from "./supervise.ts";
import { usageOf } from "./usage.ts";

export type Engine = "bubblewrap" | "just-bash";

export interface ShellOptions {
  /** Keeps nothing that is written, and has no network. Nor is anything kept for a draft that may not write `files/`. */
  throwaway?: boolean;
  /** Gives it a network, and decides where that leads. */
  reach?: Reach;
  env?: Record<string, string>;
  seconds?: number;
  signal?: AbortSignal;
}

/** Linux takes no single argument above 128 KB. */
const LONGEST_COMMAND = 100_000;
const COMMANDS_AT_ONCE = 8;
const slots = bulkhead(COMMANDS_AT_ONCE, Number.POSITIVE_INFINITY);

/** Runs commands on a draft's view of its space, and never on the host. Import it at first use. */
export class Shell {
  private chosen: Promise<Engine> | undefined;
  private readonly parts: { workspace: Workspace; settings: Settings; log: Log };

  constructor(parts: { workspace: Workspace; settings: Settings; log: Log }) {
    this.parts = parts;
  }

  /** Tries bubblewrap the first time. */
  engine(): Promise<Engine> {
    this.chosen ??= this.choose();
    return this.chosen;
  }

  /** A command that fails or meets a limit still resolves. An abort kills it, and rejects. */
  async run(draft: Draft, command: string, options: ShellOptions = {}): Promise<ShellResult> {
    assertRunnable(command);
    const engine = await this.engine();
    return slots.execute(() => this.runIn(engine, this.jobOf(draft, command, options)), options.signal);
  }

  private jobOf(draft: Draft, command: string, options: ShellOptions): Job {
    const { settings } = this.parts;
    const throwaway = Boolean(options.throwaway) || !draft.mayWriteWorkingFiles;
    return {
      command,
      draft,
      throwaway,
      reach: options.throwaway ? undefined : options.reach,
      env: { HOME: "/tmp", TMPDIR: "/tmp", LANG: "C.UTF-8", ...options.env },
      seconds: options.seconds ?? settings.MULL_MAX_SHELL_SECONDS,
      megabytes: settings.MULL_MAX_SHELL_MB,
      quotaBytes: settings.MULL_MAX_SPACE_MB * MB,
      signal: options.signal,
    };
  }

  private async runIn(engine: Engine, job: Job): Promise<ShellResult> {
    const { jail } = job.draft;
    if (!job.throwaway) mkdirSync(jail.locate("files"), { recursive: true });
    const quota = new Quota(jail.roots.space, await usageOf(jail.roots.space), job.quotaBytes);
    const overflow: Check = async () => ((await quota.isExceeded()) ? "disk" : undefined);
    const checks = job.throwaway ? [] : [overflow];
    using proxy = job.reach && new (await import("./proxy.ts")).NetworkProxy(job.reach);
    const running =
      engine === "bubblewrap"
        ? runInBubblewrap(job, this.parts.workspace.home, quota, checks, proxy)
        : runInJustBash(job, checks, proxy);
    // Also after an abort.
    const ended = await running.catch(() => undefined);
    const wasInterrupted = !ended || ended.exceeded !== undefined;
    const takenBack = job.throwaway ? undefined : await quota.restore(wasInterrupted);
    const result = await running;
    const exceeded = takenBack ? "disk" : result.exceeded;
    return { ...result, exceeded, takenBack, refusals: proxy && [...proxy.refusals] };
  }

  private async choose(): Promise<Engine> {
    const { workspace, settings, log } = this.parts;
    if (settings.MULL_SHELL === "just-bash") return "just-bash";
    const trial = this.jobOf(workspace.draft(".trial"), "true", { seconds: 10 });
    const fault = await this.runIn("bubblewrap", trial).then(
      ({ exitCode, output }) => (exitCode === 0 ? undefined : oneLine(output, 300)),
      messageOf,
    );
    if (fault === undefined) return "bubblewrap";
    log.warn({ fault }, "bubblewrap does not work here");
    if (settings.MULL_SHELL === "auto") return "just-bash";
    this.chosen = undefined;
    throw new UserError(`MULL_SHELL is bubblewrap, which does not work here: ${fault}`);
  }
}

export function assertRunnable(command: string): void {
  if (command.includes("\0")) throw new UserError("a command cannot hold a NUL character.");
  if (Buffer.byteLength(command) > LONGEST_COMMAND)
    throw new UserError("the command is longer than 100 KB. Write it to a file, and run that.");
}
