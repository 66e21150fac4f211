import type { FSWatcher } from "chokidar";
import type { Log } from "../base/log.ts";
import { SECOND } from "../base/time.ts";
import type { Draft } from "../workspace/draft.ts";
import { Scan } from "./scan.ts";

/** Up to this many files, looking at each is cheaper than watching them, and is never late. */
const FEW = 32;
/** How long the lack of an event is believed, since some volumes give none. */
const TRUSTED_MS = SECOND;

/** A folder of skills that every space sees. Once it is large, file events spare a turn from looking at it. */
export class WatchedRoot {
  private scan?: Scan;
  private watch?: { scan: Scan; watcher: FSWatcher; isLive: boolean };
  private isQuiet = false;
  private checkedAt = 0;
  private isClosed = false;
  private readonly draft: Draft;
  private readonly root: string;
  private readonly log: Log;

  constructor(draft: Draft, root: string, log: Log) {
    this.draft = draft;
    this.root = root;
    this.log = log;
  }

  current(): Scan {
    const isRecent = performance.now() - this.checkedAt < TRUSTED_MS;
    return this.scan && this.isQuiet && isRecent ? this.scan : this.checked();
  }

  checked(): Scan {
    this.checkedAt = performance.now();
    if (!this.scan?.isCurrent()) this.scan = new Scan(this.draft, this.root);
    this.isQuiet = this.watch?.scan === this.scan && this.watch.isLive;
    return this.scan;
  }

  /** Rereads between turns, after an event. */
  async tick(): Promise<void> {
    const previous = this.scan;
    if (!previous || (previous.cost <= FEW && !this.watch)) return;
    const scan = this.isQuiet ? previous : this.checked();
    // While a copy goes on, each scan differs from the last, and watching can wait.
    if (scan === previous && scan !== this.watch?.scan) await this.rewatch(scan);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.watch?.watcher.close();
  }

  private async rewatch(scan: Scan): Promise<void> {
    const { watch } = await import("chokidar");
    await this.watch?.watcher.close();
    this.watch = undefined;
    this.isQuiet = false;
    if (this.isClosed || scan.cost <= FEW) return;
    // A folder's raw events cover the files in it, so no file needs a watch of its own.
    const folders = new Set(scan.folders);
    const watcher = watch(scan.folders[0] ?? [], {
      ignoreInitial: true,
      ignored: (path) => !folders.has(path),
    });
    const state = { scan, watcher, isLive: false };
    let hasFailed = false;
    this.watch = state;
    watcher
      .on("raw", () => {
        this.isQuiet = false;
      })
      .on("ready", () => {
        state.isLive = !hasFailed;
      })
      .on("error", (err) => {
        if (!hasFailed) this.log.warn({ err }, "cannot watch the skills, so each turn checks them");
        hasFailed = true;
        state.isLive = this.isQuiet = false;
      });
  }
}
