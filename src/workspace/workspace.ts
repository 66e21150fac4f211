import { copyFileSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { MB } from "../base/bytes.ts";
import { UserError } from "../base/errors.ts";
import type { Home } from "../base/home.ts";
import { packageRoot } from "../base/package.ts";
import type { Settings } from "../base/settings.ts";
import { HOUR } from "../base/time.ts";
import { replaceFile, stageFile, walk } from "./disk.ts";
import { Draft } from "./draft.ts";
import type { FileChange, FileVersion } from "./file.ts";
import { Jail } from "./jail.ts";
import { COPIES, dropOlder, Trash } from "./trash.ts";

/** The folders of all spaces, with the operator's and the built-in files that they see. */
export class Workspace {
  readonly home: Home;
  private readonly settings: Pick<Settings, "MULL_MAX_ATTACHMENT_MB" | "MULL_MAX_SPACE_MB">;

  constructor(home: Home, settings: Pick<Settings, "MULL_MAX_ATTACHMENT_MB" | "MULL_MAX_SPACE_MB">) {
    this.home = home;
    this.settings = settings;
  }

  jail(space: string): Jail {
    const roots = {
      space: join(this.home.spaces, space),
      workspace: this.home.workspace,
      builtinSkills: join(packageRoot, "skills"),
    };
    return new Jail(roots, this.settings.MULL_MAX_ATTACHMENT_MB * MB);
  }

  /** Only a chat run may write to `files/`, since that has no history. */
  draft(space: string, { workingFiles = false } = {}): Draft {
    return new Draft(space, this.jail(space), workingFiles);
  }

  /** Makes the folder, so that people find where to put their own files. */
  createSpace(space: string): void {
    mkdirSync(join(this.home.spaces, space), { recursive: true });
  }

  /** Writes straight to the disk. Learned files come here only by way of a landing. */
  write(space: string, path: string, file: FileVersion | undefined): void {
    const staged = file && stageFile(join(this.home.staging, `${space}.${process.pid}`), file);
    replaceFile(this.jail(space), path, staged);
  }

  /** The trash gives way, but its latest hour only to a person, or a misled model could push out what it removed. */
  async assertRoom(space: string, files: FileChange[], { isByPerson = false } = {}): Promise<void> {
    let size = files.reduce(
      (sum, { before, after }) => sum + (after?.bytes.length ?? 0) - (before?.bytes.length ?? 0),
      0,
    );
    if (size <= 0) return;
    for await (const [, stats] of walk(join(this.home.spaces, space))) size += stats.size;
    const excess = size - this.settings.MULL_MAX_SPACE_MB * MB;
    if (excess > 0 && (await new Trash(this.jail(space)).drop(isByPerson ? 0 : HOUR, excess)) < excess) {
      throw new UserError(
        `This space is full (${this.settings.MULL_MAX_SPACE_MB} MB). Remove some files first.`,
      );
    }
  }

  /** Drops what the trash has kept for long enough, and the copies that a crash has left. */
  async tidy(): Promise<void> {
    for (const space of await readdir(this.home.spaces)) {
      await new Trash(this.jail(space)).drop();
      await nextTurn();
    }
    await dropOlder(join(this.home.staging, COPIES), 2 * HOUR);
  }
}

/** Creates what a home lacks. The template is copied once, so that what the operator deletes stays deleted. */
export function prepareHome(home: Home): void {
  assertGit();
  mkdirSync(home.root, { recursive: true, mode: 0o700 });
  if (!existsSync(home.spaces)) copyMissing(join(packageRoot, "workspace"), home.workspace);
  for (const folder of [home.history, home.locks, home.spaces]) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }
}

/** Several nodes may start on a new home at once, which `cpSync` does not survive. */
function copyMissing(from: string, to: string): void {
  mkdirSync(to, { recursive: true });
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isDirectory()) copyMissing(source, target);
    else if (!existsSync(target)) copyFileSync(source, target);
  }
}

function assertGit(): void {
  if (!(process.env.PATH ?? "").split(delimiter).some((folder) => existsSync(join(folder, "git")))) {
    throw new UserError(
      "Mull keeps its history with git, which is not on the PATH. Install git 2.29 or later.",
    );
  }
}
