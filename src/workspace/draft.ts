import { hash } from "node:crypto";
import { UserError } from "../base/errors.ts";
import { type FileChange, type FileVersion, isSame } from "./file.ts";
import type { Entry, Jail, OnRefused } from "./jail.ts";
import { foldersAbove, isLearned, isSkillFile, isUnversioned, isWorking, LEARNED_IN_WORDS } from "./paths.ts";

const MAX_FILES_AT_ONCE = 2000;

/** A copy-on-write view of a space. Nothing put here touches the disk until the draft lands. */
export class Draft {
  private edits = new Map<string, FileChange>();
  private readonly seen = new Map<string, Set<string>>();
  /** An edit starts from the version that it was made of. A newer one would make it take back a hand edit. */
  private readonly justRead = new Map<string, FileVersion | undefined>();
  /** Hears when one of the operator's skills is copied to this folder of the space. */
  onCopy?: (folder: string) => void;
  readonly space: string;
  readonly jail: Jail;
  readonly mayWriteWorkingFiles: boolean;

  constructor(space: string, jail: Jail, mayWriteWorkingFiles: boolean) {
    this.space = space;
    this.jail = jail;
    this.mayWriteWorkingFiles = mayWriteWorkingFiles;
  }

  get changes(): FileChange[] {
    return [...this.edits.values()].filter(({ before, after }) => !isSame(before, after));
  }

  read(path: string): FileVersion | undefined {
    const edit = this.edits.get(path);
    if (edit) return edit.after;
    if (this.justRead.size === 0) queueMicrotask(() => this.justRead.clear());
    const file = this.kind(path) && this.jail.read(path);
    this.justRead.set(path, file);
    return file;
  }

  kind(path: string): "file" | "folder" | undefined {
    const edit = this.edits.get(path);
    if (edit?.after) return "file";
    const editedBelow = [...this.edits.keys()].some((other) => other.startsWith(`${path}/`));
    if (editedBelow) return this.list(path).length > 0 ? "folder" : undefined;
    // A file that was removed here may still be on disk, in the way of a folder of its name.
    return edit || foldersAbove(path).some((above) => this.edits.has(above))
      ? undefined
      : this.jail.kind(path);
  }

  list(folder: string, onRefused?: OnRefused): Entry[] {
    const prefix = folder && `${folder}/`;
    const entries = new Map(this.jail.list(folder, onRefused).map((entry) => [entry.name, entry]));
    const edited = [...this.edits.keys()].filter((path) => path.startsWith(prefix));
    for (const name of new Set(edited.map((path) => path.slice(prefix.length).split("/")[0] ?? ""))) {
      const kind = this.kind(prefix + name);
      if (kind) entries.set(name, { name, isFolder: kind === "folder" });
      else entries.delete(name);
    }
    return [...entries.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** The path itself if it is a file, or else every file below it that a change can hold. */
  filesAt(path: string): string[] {
    if (this.kind(path) === "file") return [path];
    const files: string[] = [];
    const folders = [path];
    for (const folder of folders) {
      for (const { name, isFolder } of this.list(folder)) {
        if (isWorking(`${folder}/`) || !isUnversioned(name))
          (isFolder ? folders : files).push(`${folder}/${name}`);
      }
      if (files.length + folders.length > MAX_FILES_AT_ONCE) {
        throw new UserError(`${path} holds more than ${MAX_FILES_AT_ONCE} files, too many for one step.`);
      }
    }
    return files;
  }

  put(path: string, after: FileVersion | undefined): void {
    if (!isLearned(path) && !(this.mayWriteWorkingFiles && isWorking(path))) {
      const working = this.mayWriteWorkingFiles ? ", and in files/" : "";
      throw new UserError(
        `${path} cannot be changed. Write in ${LEARNED_IN_WORDS} (no temporary files)${working}.`,
      );
    }
    if (after && after.bytes.length > this.jail.maxFileBytes) throw this.jail.tooLarge(path);
    if (
      after &&
      (this.kind(path) === "folder" || foldersAbove(path).some((above) => this.edits.get(above)?.after))
    ) {
      throw new UserError(`${path} is a folder, or lies below a file.`);
    }
    const read = (): FileVersion | undefined =>
      this.justRead.has(path) ? this.justRead.get(path) : this.read(path);
    const { before } = this.edits.get(path) ?? { before: read() };
    this.edits.set(path, { path, before, after });
  }

  /** Where to edit a path. For a file of the operator's skills, that is a new copy of the skill in the space. */
  editable(path: string): string {
    const own = path.replace(/^shared\/(?=skills\/)/, "");
    const holdsSkill = (folder: string): boolean => this.list(folder).some(({ name }) => isSkillFile(name));
    if (!own.startsWith("skills/")) return path;
    const skill = foldersAbove(own).findLast((folder) => holdsSkill(`shared/${folder}`));
    if (!skill) return path;
    if (holdsSkill(skill)) return own;
    for (const original of this.filesAt(`shared/${skill}`)) {
      const copy = original.slice("shared/".length);
      const file = this.read(original);
      if (!this.kind(copy)) this.put(copy, file);
      if (file && this.hasSeen(original, file)) this.markSeen(copy, file);
    }
    this.onCopy?.(skill);
    return own;
  }

  /** Runs several steps as one: if any throws, the draft is as it was. */
  attempt<Result>(steps: () => Result): Result {
    const edits = new Map(this.edits);
    try {
      return steps();
    } catch (error) {
      this.edits = edits;
      throw error;
    }
  }

  /** Drops the edits, and keeps what was seen. */
  clear(): void {
    this.edits.clear();
  }

  markSeen(path: string, file: FileVersion): void {
    this.seen.getOrInsert(path, new Set()).add(digest(file));
  }

  hasSeen(path: string, file: FileVersion): boolean {
    return this.seen.get(path)?.has(digest(file)) ?? false;
  }
}

function digest(file: FileVersion): string {
  return hash("sha256", file.bytes);
}
