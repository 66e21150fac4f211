import { rmSync } from "node:fs";
import { join } from "node:path";
import { unlessRefused } from "../base/errors.ts";
import { newId } from "../base/id.ts";
import type { Log } from "../base/log.ts";
import type { Store, Tx } from "../store/store.ts";
import { type FileChange, isHuge, isSame, makeWay, removalsFirst } from "../workspace/file.ts";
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
import type { History } from "./history.ts";
import { applyChange, type Clash, joinSteps } from "./merge.ts";
import { Abandoned, type Clashed, clashed, type LandingOutcome, type NotLanded } from "./outcome.ts";
import { Placing } from "./placing.ts";
import type { Plan } from "./replay.ts";
import type { Move } from "./steps.ts";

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

export interface Reversal {
  key: string;
  change: Change;
  kind: "undo" | "redo";
  /** Overrule later edits of the same lines. */
  force?: boolean;
  /** The steps of each consolidation, by its change's id. Asked under the lock. */
  moves?(): Promise<Map<string, Move[]>>;
  /** Whether what would be left of a file is not worth keeping. */
  isRemnant?(file: FileChange): boolean;
  /** It has effects outside the history, which `record` reverses. */
  reachesElsewhere?: boolean;
  record?(tx: Tx, change: Change, files: FileChange[], plan: Plan): Promise<void>;
}

export interface LedgerParts {
  store: Store;
  workspace: Workspace;
  gates: readonly Gate[];
  log: Log;
  /** Mull's own keys, which no history may hold. */
  keys(): string[];
  /** Tells a space's people of something that no note covers. */
  tell(space: string, text: string): Promise<void>;
}

/** The only writer of learned files. Each landing happens whole or not at all, and can be reversed. */
export class Ledger {
  private readonly store: Store;
  private readonly workspace: Workspace;
  private readonly parts: LedgerParts;

  constructor(parts: LedgerParts) {
    this.store = parts.store;
    this.workspace = parts.workspace;
    this.parts = parts;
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
      const history = await this.level(repository, space, files);
      return this.commit(history, fence, { ...change, touched }, "make", files, landing);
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

  /** Removes the lines that a change added and puts back those that it removed. A redo does the opposite. */
  async reverse(reversal: Reversal): Promise<LandingOutcome | { kind: "spent" }> {
    const { key, kind, force, record, isRemnant = () => false } = reversal;
    const { space, id } = reversal.change;
    const state = kind === "undo" ? "undone" : "kept";
    const { planReversal } = await import("./reversal.ts");
    let isSpent = false;
    const outcome = await this.attempt(space, async (repository, fence) => {
      const change = await findChange(this.store.db, space, { id });
      if (!change || change.state === state) return undefined;
      const history = await this.level(repository, space, []);
      const plan = await planReversal(this.store.db, repository, { ...reversal, change });
      if (plan.clashes.length > 0 && !force) throw new Abandoned(clashed(plan.clashes));
      isSpent = plan.isSpent && !reversal.reachesElsewhere;
      if (isSpent) return undefined;
      const wanted = plan.files.map((file) => (isRemnant(file) ? { ...file, after: undefined } : file));
      await makeWayFor(wanted);
      const files = this.merge(space, history.withKeys(wanted));
      await makeWayFor(files);
      // A file that goes back to just what it was needs no check, but the result of a merge is new.
      const merged = files.filter(
        ({ path, after }) => !plan.own.some((step) => step.path === path && isSame(step.before, after)),
      );
      await this.check(space, { origin: "reversal", files: merged });
      await history.pin(files);
      return this.commit(history, fence, { ...change, state }, kind, files, {
        key,
        record: async (...landed) => record?.(...landed, plan),
      });
    });
    return isSpent ? { kind: "spent" } : outcome;
  }

  /** What a change did when it landed. */
  diff(change: Change): Promise<FileChange[]> {
    return this.locked(change.space, async (repository) => {
      const made = (await landingsOf(this.store.db, change)).filter(({ kind }) => kind === "make");
      return joinSteps(await repository.changesOf(made.map(({ key }) => key)));
    });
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
        rmSync(fence.staging, { recursive: true, force: true });
        using placing = new Placing(this.workspace.jail(space), fence);
        await this.settle(repository, placing, space, interrupted.key, await repository.pendingChanges());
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
    await makeWayFor(landing.files);
    const files = this.merge(space, landing.files);
    await makeWayFor(files);
    await this.workspace.assertRoom(space, files);
    if (files.length + elsewhere.length > 0) await this.check(space, { ...landing, files }, landing.gates);
    return files;
  }

  /** The difference that these steps make to the files as they are now. */
  private merge(space: string, steps: FileChange[]): FileChange[] {
    const draft = this.workspace.draft(space);
    const clashes: Clash[] = [];
    for (const step of removalsFirst(steps)) {
      const current = draft.read(step.path);
      const merged = applyChange(step, current);
      draft.put(step.path, merged.file);
      clashes.push(...merged.clashes);
    }
    if (clashes.length > 0) throw new Abandoned(clashed(clashes));
    return draft.changes;
  }

  /** Commits hand edits, so that the next commit holds one change and nothing else. */
  private async level(repository: Repository, space: string, files: FileChange[]): Promise<History> {
    const { History } = await import("./history.ts");
    const { keys, tell } = this.parts;
    await repository.prepare();
    const history = new History(repository, this.workspace.jail(space), keys(), (text) => tell(space, text));
    await history.commitHandEdits(files);
    return history;
  }

  private async check(space: string, candidate: Omit<Candidate, "view">, more: Gate[] = []): Promise<void> {
    const view = this.workspace.draft(space);
    for (const { path, after } of candidate.files) view.put(path, after);
    const stopped = await passGates([...this.parts.gates, ...more], { ...candidate, view });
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
    history: History,
    fence: Fence,
    change: Change,
    kind: LandingKind,
    files: FileChange[],
    { key, record }: Landing,
  ): Promise<Change> {
    const { space } = change;
    rmSync(fence.staging, { recursive: true, force: true });
    using placing = new Placing(this.workspace.jail(space), fence);
    for (const file of files) await placing.prepare(file);
    const verb = { make: "Change", undo: "Undo", redo: "Redo" }[kind];
    await history.commitPending(`${verb} #${change.number} (${change.origin})`, change.id, key, files);
    await makeWayFor(files);
    await this.store.write(async (tx) => {
      await recordLanding(tx.db, change, key, kind);
      await record?.(tx, change, files);
    });
    // The change has landed, so a fault from here on is for recovery to mend. Its note waits for that.
    await this.settle(history.repository, placing, space, key, files).catch((err: unknown) =>
      this.parts.log.error({ err, space }, "could not finish a change"),
    );
    return change;
  }

  /** A file that cannot take its part is left as it is, and that is told, since waiting would jam the space. */
  private async settle(
    repository: Repository,
    placing: Placing,
    space: string,
    key: string,
    files: FileChange[],
  ): Promise<void> {
    const refusals: string[] = [];
    for (const file of removalsFirst(files))
      unlessRefused(
        () => placing.place(file),
        (reason) => refusals.push(reason),
      );
    await makeWayFor(files);
    await repository.acceptPending();
    await makeWayFor(files);
    unlessRefused(() => placing.catchUp());
    await markSettled(this.store.db, key);
    if (refusals.length > 0)
      await this.parts.tell(
        space,
        `Part of the latest change is not in its file. ${refusals.slice(0, 3).join(" ")}`,
      );
  }
}

function makeWayFor(files: FileChange[]): Promise<void> {
  return makeWay(files.flatMap(({ before, after }) => [before, after]).find(isHuge));
}

function outcomeOf(error: unknown): NotLanded {
  if (error instanceof Abandoned) return error.outcome;
  throw error;
}
