import type { Db } from "../../store/store.ts";
import type { Change } from "../../workspace/changes.ts";
import type { FileChange } from "../../workspace/file.ts";

/** Runs in the transaction of an undo or redo, with the files that it changes. */
export async function recordReversal(_db: Db, _change: Change, _files: FileChange[]): Promise<void> {}

/** What the person undid or discarded, for a review's request. */
export async function describeRejections(_db: Db, _space: string): Promise<string> {
  return "";
}
