import { posix } from "node:path";
import type { FsStat, IFileSystem } from "just-bash";
import { UserError } from "../../base/errors.ts";
import type { Draft } from "../draft.ts";
import { cleanPath } from "../paths.ts";

function failure(code: string, reason: string, path: string): Error {
  return Object.assign(new Error(`${code}: ${reason}, '${path}'`), { code });
}

const missing = (path: string): Error => failure("ENOENT", "no such file or directory", path);
const refuse = (path: string): Promise<never> =>
  Promise.reject(failure("EROFS", "read-only file system", path));
const inSpace = (path: string): string => cleanPath(path.replace(/^\/+/, ""));

/** A draft as a read-only file system for just-bash, which so sees exactly what the file tools see. */
export class DraftFs implements IFileSystem {
  private readonly draft: Draft;

  constructor(draft: Draft) {
    this.draft = draft;
  }

  async readFileBuffer(path: string): Promise<Buffer> {
    if (this.kind(path) === "folder") throw failure("EISDIR", "illegal operation on a directory", path);
    const file = this.kind(path) && this.draft.read(inSpace(path));
    if (!file) throw missing(path);
    return file.bytes;
  }

  async readFile(path: string, options?: Parameters<IFileSystem["readFile"]>[1]): Promise<string> {
    const encoding = typeof options === "string" ? options : options?.encoding;
    return (await this.readFileBuffer(path)).toString(encoding ?? "utf8");
  }

  async exists(path: string): Promise<boolean> {
    return this.kind(path) !== undefined;
  }

  async stat(path: string): Promise<FsStat> {
    const kind = this.kind(path);
    if (!kind) throw missing(path);
    const file = kind === "file" ? this.draft.read(inSpace(path)) : undefined;
    return {
      isFile: kind === "file",
      isDirectory: kind === "folder",
      isSymbolicLink: false,
      mode: file?.executable === false ? 0o444 : 0o555,
      size: file?.bytes.length ?? 0,
      mtime: new Date(),
    };
  }

  async readdir(path: string): Promise<string[]> {
    if (this.kind(path) !== "folder") throw missing(path);
    return this.draft.list(inSpace(path)).map(({ name }) => name);
  }

  async realpath(path: string): Promise<string> {
    if (!this.kind(path)) throw missing(path);
    return posix.resolve("/", path);
  }

  readonly lstat = this.stat;
  readonly resolvePath = posix.resolve;
  readonly getAllPaths = (): string[] => [];
  readonly readlink = (path: string): Promise<never> => Promise.reject(failure("EINVAL", "not a link", path));
  readonly writeFile = refuse;
  readonly appendFile = refuse;
  readonly mkdir = refuse;
  readonly rm = refuse;
  readonly cp = refuse;
  readonly mv = refuse;
  readonly chmod = refuse;
  readonly symlink = refuse;
  readonly link = refuse;
  readonly utimes = refuse;

  private kind(path: string): "file" | "folder" | undefined {
    try {
      return this.draft.kind(inSpace(path));
    } catch (error) {
      if (error instanceof UserError) return undefined;
      throw error;
    }
  }
}
