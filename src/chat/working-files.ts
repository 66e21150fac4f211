import { newId } from "../base/id.ts";
import type { Touched } from "../changes/changes.ts";
import { changeOf } from "../changes/outcome.ts";
import { type FileChange, removalsFirst } from "../workspace/file.ts";
import { Trash } from "../workspace/trash.ts";
import type { Uses } from "./core.ts";

interface Run {
  id: string;
  space: string;
}

/** Writes a step's files in files/, once what it displaces is part of the run's change. */
export function writeWorking(
  { workspace }: Uses<"workspace">,
  { id, space }: Run,
  working: FileChange[],
  displaced: Touched[],
): void {
  const trash = new Trash(workspace.jail(space));
  const kept = new Set(displaced.map(({ path }) => path));
  for (const { path, before } of working) if (before && kept.has(path)) trash.keep(id, path, before);
  for (const { path, after } of removalsFirst(working)) workspace.write(space, path, after);
}

export async function recordDisplaced(
  { ledger }: Uses<"ledger">,
  { id: run, space }: Run,
  elsewhere: Touched[],
): Promise<void> {
  if (elsewhere.length > 0)
    changeOf(await ledger.land({ space, origin: "chat", run, key: newId(), files: [], elsewhere }));
}
