import { newId } from "../base/id.ts";
import type { Touched } from "../changes/changes.ts";
import { displacedBy } from "../changes/displaced.ts";
import { changeOf } from "../changes/outcome.ts";
import { type FileChange, removalsFirst } from "../workspace/file.ts";
import { isWorking } from "../workspace/paths.ts";
import { Trash } from "../workspace/trash.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Uses } from "./core.ts";

interface Run {
  id: string;
  space: string;
}

/** One step's writes in files/. Land `displaced` as part of the run's change, and then call `finish`. */
export class WorkingStep {
  readonly displaced: Touched[];
  /** The rest take effect in a way that a restart cannot complete. */
  readonly plain: FileChange[];
  private readonly workspace: Workspace;
  private readonly run: Run;

  constructor(workspace: Workspace, run: Run & { made: Set<string> }, changes: FileChange[]) {
    this.workspace = workspace;
    this.run = run;
    const trash = new Trash(workspace.jail(run.space));
    this.displaced = displacedBy(changes, run.made, (path) => trash.holds(run.id, path));
    const first = new Set(
      this.displaced.map(({ path }) => path).filter((path) => !trash.holds(run.id, path)),
    );
    for (const { path, after } of changes) if (first.has(path)) trash.prepare(run.id, path, after);
    this.plain = changes.filter(({ path }) => isWorking(path) && !first.has(path));
  }

  finish(): void {
    displace(this.workspace, this.run, this.displaced);
    for (const { path, after } of removalsFirst(this.plain))
      this.workspace.write(this.run.space, path, after);
    new Trash(this.workspace.jail(this.run.space)).touch(this.run.id);
  }
}

/** Carries out what a change says of files/. It may be repeated. */
export function displace(workspace: Workspace, { id, space }: Run, touched: Touched[]): void {
  const trash = new Trash(workspace.jail(space));
  for (const { path, displaced } of touched) if (displaced) trash.swap(id, path, "after");
}

export async function recordDisplaced(
  { ledger }: Uses<"ledger">,
  { id: run, space }: Run,
  elsewhere: Touched[],
): Promise<void> {
  if (elsewhere.length > 0)
    changeOf(await ledger.land({ space, origin: "chat", run, key: newId(), files: [], elsewhere }));
}
