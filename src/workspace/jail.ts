import { lstatSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { hasCode, UserError } from "../base/errors.ts";
import type { FileVersion } from "./file.ts";
import { isInside } from "./paths.ts";

export interface JailRoots {
  space: string;
  workspace: string;
  builtinSkills: string;
}

export interface Entry {
  name: string;
  isFolder: boolean;
}

const VIRTUAL_FOLDERS = new Map([
  ["", ["shared", "builtin"]],
  ["shared", ["AGENT.md", "skills", "knowledge"]],
  ["builtin", ["skills"]],
]);

/** The only way from a space's paths, as `cleanPath` gives them, to the host's. */
export class Jail {
  constructor(
    readonly roots: JailRoots,
    readonly maxFileBytes: number,
  ) {}

  /** Where a path is or would be on the host. Throws if a symbolic link would lead elsewhere. */
  locate(path: string): string {
    const [top = "", second = "", ...rest] = path.split("/");
    if (top !== "shared" && top !== "builtin") return this.locateInSpace(path);
    if (!VIRTUAL_FOLDERS.get(top)?.includes(second)) throw new UserError(`${path} does not exist.`);
    const folder = top === "shared" ? join(this.roots.workspace, second) : this.roots.builtinSkills;
    // The operator may link a skill in from elsewhere, but links inside it must stay inside it.
    const anchor = join(folder, rest[0] ?? "");
    const target = join(folder, ...rest);
    if (rest.length > 1 && statOf(target) && !isInside(realpathSync(target), realpathSync(anchor))) {
      throw new UserError(`${path} is a link that leads out of its folder.`);
    }
    return target;
  }

  kind(path: string): "file" | "folder" | undefined {
    if (VIRTUAL_FOLDERS.has(path)) return "folder";
    const stats = statOf(this.locate(path));
    return stats && (stats.isDirectory() ? "folder" : "file");
  }

  read(path: string): FileVersion | undefined {
    if (VIRTUAL_FOLDERS.has(path)) throw new UserError(`${path || "That"} is a folder.`);
    const location = this.locate(path);
    const stats = statOf(location);
    if (!stats) return undefined;
    if (!stats.isFile())
      throw new UserError(`${path} is ${stats.isDirectory() ? "a folder" : "not a plain file"}.`);
    if (stats.size > this.maxFileBytes) throw this.tooLarge(path);
    return { bytes: readFileSync(location), executable: isExecutable(stats) };
  }

  /** What can be opened in a folder. A link that may not be followed is left out. */
  list(path: string): Entry[] {
    const isVirtual = path === "shared" || path === "builtin";
    const location = isVirtual ? undefined : unlessRefused(() => this.locate(path));
    const real =
      location && statOf(location)?.isDirectory() ? readdirSync(location, { withFileTypes: true }) : [];
    const plain = real.filter((entry) => entry.name !== ".git" && (entry.isFile() || entry.isDirectory()));
    const entries = new Map(plain.map((entry) => [entry.name, entry.isDirectory()]));
    const links = real.filter((entry) => entry.isSymbolicLink()).map(({ name }) => name);
    for (const name of [...links, ...(VIRTUAL_FOLDERS.get(path) ?? [])]) {
      const kind = unlessRefused(() => this.kind(path ? `${path}/${name}` : name));
      if (kind) entries.set(name, kind === "folder");
    }
    return Array.from(entries, ([name, isFolder]) => ({ name, isFolder }));
  }

  tooLarge(path: string): UserError {
    return new UserError(`${path} is larger than the limit of ${this.maxFileBytes / 2 ** 20} MB.`);
  }

  private locateInSpace(path: string): string {
    let location = this.roots.space;
    let stats: Stats | undefined;
    for (const name of path.split("/").filter(Boolean)) {
      if (stats && !stats.isDirectory()) throw new UserError(`${path} lies below a file, not a folder.`);
      location = join(location, name);
      stats = lstatSync(location, { throwIfNoEntry: false });
      if (stats?.isSymbolicLink())
        throw new UserError(`${path} goes through a symbolic link, which is not followed.`);
    }
    return location;
  }
}

export function isExecutable(stats: Stats): boolean {
  return (stats.mode & 0o100) !== 0;
}

function statOf(location: string): Stats | undefined {
  try {
    return statSync(location, { throwIfNoEntry: false });
  } catch (error) {
    if (hasCode(error, "ENOTDIR", "ELOOP")) return undefined;
    throw error;
  }
}

function unlessRefused<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}
