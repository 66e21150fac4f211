import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../base/errors.ts";
import { newId } from "../base/id.ts";
import type { Log } from "../base/log.ts";
import type { Store, Tx } from "../store/store.ts";
import { replaceFile, stageFile } from "../workspace/disk.ts";
import type { Draft } from "../workspace/draft.ts";
import { type FileChange, type FileVersion, inverse, isSame, removalsFirst } from "../workspace/file.ts";
import type { Workspace } from "../workspace/workspace.ts";
import {
  type Change,
  findChange,
  type LandingKind,
  landingsOf,
  markSettled,
  recordLanding,
  summaryOf,
  sumTouched,
  type Touched,
  touchedBy,
  unsettledLandings,
} from "./changes.ts";
import { type Fence, localFence, withFence } from "./fence.ts";
import { type Candidate, type Gate, passGates, type Refused } from "./gate.ts";
import type { Repository } from "./git.ts";
import { applyAcross, applyChange, type Clash, type Merged } from "./merge.ts";
import { Abandoned, type Clashed, clashed, type LandingOutcome, type NotLanded } from "./outcome.ts";

interface Landing {
  /** Names the tool call or command, so that repeating it after a crash can be recognised. */
  key: string;
  /** Runs inside the transaction that decides the landing, so that a note or cursor stands or falls with it. */
  record?: (tx: Tx, change: Change, files: FileChange[]) => Promise<void>;
}

export interface NewLanding extends Landing, Omit<Candidate, "view"> {
  space: string;
  origin: Change["origin"];
  run: string;
  remark?: string;
  /** Gates for this landing alone, beside those for all. */
  gates?: Gate[];
  /** What `record` changes outside the space. Such a change needs no files here. */
  elsewhere?: Touched[];
}

/** Carries out a reversal on the draft, under the lock, when there is more to it than `apply(steps)`. */
export type Route = (way: {
  draft: Draft;
  steps: FileChange[];
  /** What the change did when it landed. */
  made(): Promise<FileChange[]>;
  /** Merges steps into the draft, or abandons the reversal. */
  apply(steps: FileChange[]): Promise<void>;
}) => Promise<void>;

export interface Reversal extends Landing {
  change: Change;
  kind: "undo" | "redo";
  /** Overrule later edits of the same lines. */
  force?: boolean;
  route?: Route;
}

type OnClash = (step: FileChange, current: FileVersion | undefined, direct: Merged) => Promise<Merged>;

/** The only writer of learned files. Each landing happens whole or not at all, and can be reversed. */
export class Ledger {
  private readonly store: Store;
  private readonly workspace: Workspace;
  private readonly gates: readonly Gate[];
  private readonly log: Log;

  constructor(store: Store, workspace: Workspace, gates: readonly Gate[], log: Log) {
    this.store = store;
    this.workspace = workspace;
    this.gates = gates;
    this.log = log;
  }

  /** Landings of one run add up to one change. */
  land(landing: NewLanding): Promise<LandingOutcome> {
    const { space, run, elsewhere = [] } = landing;
    return this.attempt(space, async (repository, fence) => {
      const files = await this.admit(landing);
      if (files.length + elsewhere.length === 0) return undefined;
      const open = await findChange(this.store.db, space, { run });
      const extendable = open && (await landingsOf(this.store.db, open)).every(({ kind }) => kind === "make");
      const change = extendable ? open : await this.newChange(landing, files);
      const touched = sumTouched([...change.touched, ...files.map(touchedBy), ...elsewhere]);
      return this.commit(repository, fence, { ...change, touched }, "make", files, landing);
    });
  }

  /** Takes a landing through every gate, and stops short of it. What a gate would hold counts as passed. */
  preview(landing: NewLanding): Promise<{ kind: "passed"; files: FileChange[] } | Refused | Clashed> {
    return this.locked(landing.space, () => this.admit(landing)).then(
      (files) => ({ kind: "passed", files }),
      (error: unknown) => {
        const outcome = outcomeOf(error);
        return outcome.kind === "held" ? { kind: "passed", files: outcome.files } : outcome;
      },
    );
  }

  /** An undo inverts the change, and a redo inverts the undo. */
  reverse(reversal: Reversal): Promise<LandingOutcome> {
    const { space, id } = reversal.change;
    const state = reversal.kind === "undo" ? "undone" : "kept";
    return this.attempt(space, async (repository, fence) => {
      const change = await findChange(this.store.db, space, { id });
      if (!change || change.state === state) return undefined;
      const keys = await this.keysOf(change, reversal.kind === "undo" ? "make" : "undo");
      const steps = joinSteps(await repository.changesOf(keys));
      const draft = this.workspace.draft(space);
      const onClash: OnClash = async (step, current, direct) => {
        const isOnlyStep = steps.filter(({ path }) => path === step.path).length === 1;
        // From the latest redo on, if any: the undo before it would look like a later removal.
        const latest = (await landingsOf(this.store.db, change)).at(-1);
        const versions = isOnlyStep && latest ? await repository.versionsSince(latest.key, step.path) : [];
        const merged = versions.length > 0 ? applyAcross(step, [...versions, { file: current }]) : direct;
        return reversal.force ? { ...merged, clashes: [] } : merged;
      };
      const { route = (way) => way.apply(way.steps) } = reversal;
      await route({
        draft,
        steps: steps.map(inverse).reverse(),
        made: () => this.made(repository, change),
        apply: async (wanted) => void (await this.merge(draft, wanted, onClash)),
      });
      const files = draft.changes;
      // A file that goes back to just what it was needs no check, but the result of a merge is new.
      const merged = files.filter(
        ({ path, after }) => !steps.some((step) => step.path === path && isSame(step.before, after)),
      );
      await this.check(space, { origin: "reversal", files: merged });
      return this.commit(repository, fence, { ...change, state }, reversal.kind, files, reversal);
    });
  }

  /** What a change did when it landed. */
  diff(change: Change): Promise<FileChange[]> {
    return this.locked(change.space, (repository) => this.made(repository, change));
  }

  /** Packs a space's history if that is worth it. Landings wait meanwhile, so call it off their path. */
  pack(space: string): Promise<void> {
    return this.locked(space, (repository) => repository.pack());
  }

  /** Finishes every landing that a crash interrupted after the store had recorded it. */
  async recover(): Promise<void> {
    for (const { space } of await unsettledLandings(this.store.db)) await this.locked(space, async () => {});
  }

  /** Resolves once every change that the store has for this space is in its files. */
  async settled(space: string): Promise<void> {
    const unsettled = await unsettledLandings(this.store.db);
    if (unsettled.some((landing) => landing.space === space)) await this.locked(space, async () => {});
  }

  /** Runs work under the lock of a space, with its history level with the store. The lock is not re-entrant. */
  locked<Result>(
    space: string,
    work: (repository: Repository, fence: Fence) => Promise<Result>,
  ): Promise<Result> {
    const { home } = this.workspace;
    const { locks, cluster } = this.store;
    const enter = async (fence: Fence): Promise<Result> => {
      const { Repository } = await import("./git.ts");
      const repository = new Repository(join(fence.history, `${space}.git`));
      const interrupted = (await unsettledLandings(this.store.db)).find((landing) => landing.space === space);
      if (interrupted) {
        await repository.prepare();
        await this.settle(repository, fence, space, interrupted.key, await repository.pendingChanges());
        rmSync(fence.staging, { recursive: true, force: true });
      }
      return work(repository, fence);
    };
    return locks.hold(`space-${space}`, () =>
      cluster ? withFence(home, space, cluster, enter) : enter(localFence(home, space)),
    );
  }

  private attempt(
    space: string,
    work: (repository: Repository, fence: Fence) => Promise<Change | undefined>,
  ): Promise<LandingOutcome> {
    return this.locked(space, work).then(
      (change) => (change ? { kind: "landed", change } : { kind: "unchanged" }),
      outcomeOf,
    );
  }

  /** Resolves with the landing's files, merged with the space as it is now, if the gates let them pass. */
  private async admit(landing: NewLanding): Promise<FileChange[]> {
    const { space, elsewhere = [] } = landing;
    const files = await this.merge(this.workspace.draft(space), landing.files);
    await this.workspace.assertRoom(space, files);
    if (files.length + elsewhere.length > 0) await this.check(space, { ...landing, files }, landing.gates);
    return files;
  }

  private async made(repository: Repository, change: Change): Promise<FileChange[]> {
    return joinSteps(await repository.changesOf(await this.keysOf(change, "make")));
  }

  /** All the landings that made a change, or its latest undo. */
  private async keysOf(change: Change, kind: "make" | "undo"): Promise<string[]> {
    const keys = (await landingsOf(this.store.db, change))
      .filter((landing) => landing.kind === kind)
      .map(({ key }) => key);
    return kind === "make" ? keys : keys.slice(-1);
  }

  /** The difference that these steps make to the files as they are now. */
  private async merge(draft: Draft, steps: FileChange[], onClash?: OnClash): Promise<FileChange[]> {
    const clashes: Clash[] = [];
    const isRepeated = new Set(steps.map(({ path }) => path)).size < steps.length;
    for (const step of isRepeated ? steps : removalsFirst(steps)) {
      const current = draft.read(step.path);
      draft.put(step.path, current);
      const direct = applyChange(step, current);
      const merged = direct.clashes.length > 0 && onClash ? await onClash(step, current, direct) : direct;
      draft.put(step.path, merged.file);
      clashes.push(...merged.clashes);
    }
    if (clashes.length > 0) throw new Abandoned(clashed(clashes));
    return draft.changes;
  }

  private async check(space: string, candidate: Omit<Candidate, "view">, more: Gate[] = []): Promise<void> {
    const view = this.workspace.draft(space);
    for (const { path, after } of candidate.files) view.put(path, after);
    const stopped = await passGates([...this.gates, ...more], { ...candidate, view });
    if (stopped) throw new Abandoned(stopped);
  }

  private async newChange(
    { space, origin, run, remark = "", evidence = [], ...landing }: NewLanding,
    files: FileChange[],
  ): Promise<Change> {
    const summary = landing.summary ?? summaryOf(files);
    const number = ((await findChange(this.store.db, space, {}))?.number ?? 0) + 1;
    return {
      id: newId(),
      space,
      number,
      origin,
      run,
      summary,
      remark,
      evidence,
      touched: [],
      state: "kept",
      createdAt: Date.now(),
    };
  }

  private async commit(
    repository: Repository,
    fence: Fence,
    change: Change,
    kind: LandingKind,
    files: FileChange[],
    { key, record }: Landing,
  ): Promise<Change> {
    const { commitHandEdits } = await import("./hand-edits.ts");
    await repository.prepare();
    const mergedWith = new Map(files.map(({ path, before }) => [path, before]));
    await commitHandEdits(repository, this.workspace.jail(change.space), mergedWith);
    const verb = { make: "Change", undo: "Undo", redo: "Redo" }[kind];
    await repository.commitPending(`${verb} #${change.number} (${change.origin})`, change.id, key, files);

    const { staging } = fence;
    try {
      const staged = new Map(
        files.map(({ path, after }, index) => [path, after && stageFile(join(staging, `${index}`), after)]),
      );
      await this.store.write(async (tx) => {
        await recordLanding(tx.db, change, key, kind);
        await record?.(tx, change, files);
      });
      // The change has landed, so a fault from here on is for recovery to mend.
      await this.settle(repository, fence, change.space, key, files, staged).catch((err: unknown) =>
        this.log.error({ err, space: change.space }, "could not finish a change"),
      );
      return change;
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  }

  /** Editors take no lock, so a file that is not as expected is a hand edit, which is merged or else wins. */
  private async settle(
    repository: Repository,
    fence: Fence,
    space: string,
    key: string,
    files: FileChange[],
    staged?: Map<string, string | undefined>,
  ): Promise<void> {
    const jail = this.workspace.jail(space);
    for (const change of removalsFirst(files)) {
      try {
        const { file, clashes } = applyChange(change, jail.read(change.path));
        if (clashes.length > 0) continue;
        const ready = file === change.after ? staged?.get(change.path) : undefined;
        const stagingFile = file && (ready ?? stageFile(join(fence.staging, "merged"), file));
        mkdirSync(fence.staging, { recursive: true });
        fence.check();
        replaceFile(jail, change.path, stagingFile, join(fence.staging, "removed"));
      } catch (error) {
        // The jail refuses when a folder or a link has taken the file's place.
        if (!(error instanceof UserError)) throw error;
      }
    }
    await repository.acceptPending();
    await markSettled(this.store.db, key);
  }
}

function outcomeOf(error: unknown): NotLanded {
  if (error instanceof Abandoned) return error.outcome;
  throw error;
}

/** Joins consecutive edits of a file into one, unless someone else's edit came between them. */
function joinSteps(steps: FileChange[]): FileChange[] {
  const joined: FileChange[] = [];
  const latest = new Map<string, FileChange>();
  for (const step of steps) {
    const previous = latest.get(step.path);
    if (previous && isSame(previous.after, step.before)) previous.after = step.after;
    else {
      const copy = { ...step };
      latest.set(step.path, copy);
      joined.push(copy);
    }
  }
  return joined.filter(({ before, after }) => !isSame(before, after));
}
