import { posix } from "node:path";
import type { IFileSystem } from "just-bash";
import { unlessRefused } from "../../base/errors.ts";
import type { Draft } from "../draft.ts";
import { cleanPath, isInside, TRASH } from "../paths.ts";

function failure(code: string, reason: string, path: string): Error {
  return Object.assign(new Error(`${code}: ${reason}, '${path}'`), { code });
}

const missing = (path: string): Error => failure("ENOENT", "no such file or directory", path);
const refuse = (path: string): Promise<never> =>
  Promise.reject(failure("EROFS", "read-only file system", path));
const inSpace = (path: string): string => cleanPath(path.replace(/^\/+/, ""));
const isTrash = (path: string): boolean => isInside(posix.resolve("/", path).toLowerCase(), `/${TRASH}`);

/** A draft as a read-only file system for just-bash, which so sees exactly what the file tools see. */
export function draftFs(draft: Draft): IFileSystem {
  const kindOf = (path: string): "file" | "folder" | undefined =>
    isTrash(path) ? undefined : unlessRefused(() => draft.kind(inSpace(path)));

  async function readFileBuffer(path: string): Promise<Buffer> {
    if (kindOf(path) === "folder") throw failure("EISDIR", "illegal operation on a directory", path);
    const file = kindOf(path) && draft.read(inSpace(path));
    if (!file) throw missing(path);
    return file.bytes;
  }

  const fs: IFileSystem = {
    readFileBuffer,
    async readFile(path, options) {
      const encoding = typeof options === "string" ? options : options?.encoding;
      return (await readFileBuffer(path)).toString(encoding ?? "utf8");
    },
    async stat(path) {
      const kind = kindOf(path);
      if (!kind) throw missing(path);
      const file = kind === "file" ? draft.read(inSpace(path)) : undefined;
      return {
        isFile: kind === "file",
        isDirectory: kind === "folder",
        isSymbolicLink: false,
        mode: file?.executable === false ? 0o444 : 0o555,
        size: file?.bytes.length ?? 0,
        mtime: new Date(),
      };
    },
    async readdir(path) {
      if (kindOf(path) !== "folder") throw missing(path);
      return draft
        .list(inSpace(path))
        .map(({ name }) => name)
        .filter((name) => !isTrash(posix.join(path, name)));
    },
    async realpath(path) {
      if (!kindOf(path)) throw missing(path);
      return posix.resolve("/", path);
    },
    exists: async (path) => kindOf(path) !== undefined,
    lstat: (path) => fs.stat(path),
    resolvePath: posix.resolve,
    getAllPaths: () => [],
    readlink: (path) => Promise.reject(failure("EINVAL", "not a link", path)),
    writeFile: refuse,
    appendFile: refuse,
    mkdir: refuse,
    rm: refuse,
    cp: refuse,
    mv: refuse,
    chmod: refuse,
    symlink: refuse,
    link: refuse,
    utimes: refuse,
  };
  return fs;
}
