import { createHash } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inflateSync } from "node:zlib";
import { gitIn } from "../base/git.ts";

// Reads what is left of a repository. Git stops at the first damaged object, so its commands cannot walk one.

export interface SavedCommit {
  id: string;
  tree: string;
  parent: string | undefined;
  committer: string;
  message: string;
}

/** Each path with its mode and object id. A folder that is lost stands in for what it held. */
export type Snapshot = Map<string, string>;

const FOLDER_MODE = "40000";

export class Salvage {
  readonly commits = new Map<string, SavedCommit>();
  readonly blobs = new Map<string, Buffer>();
  private readonly trees = new Map<string, Buffer>();

  /** `scratch` is a new repository, into which packs are unpacked. */
  async read(folder: string, scratch: string): Promise<void> {
    const objects = join(folder, "objects");
    const packs = join(objects, "pack");
    const names = existsSync(packs) ? readdirSync(packs).filter((name) => name.endsWith(".pack")) : [];
    // This needs no index, and gets as far as the damage.
    for (const name of names)
      await gitIn(scratch, readFileSync(join(packs, name)))
        .raw("-c", "core.fsync=none", "unpack-objects", "-r")
        .catch(() => {});
    for (const loose of [objects, join(scratch, "objects")]) this.readLoose(loose);
    if (names.length === 0) return;
    // An index leads to what lies beyond the damage.
    cpSync(packs, join(scratch, "objects", "pack"), { recursive: true });
    const listing = await gitIn(scratch)
      .raw("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
      .catch(() => "");
    const isKnown = (id: string): boolean =>
      [this.commits, this.trees, this.blobs].some((all) => all.has(id));
    await this.readPacked(
      scratch,
      (listing.match(/^[\da-f]{40}$/gm) ?? []).filter((id) => !isKnown(id)),
    );
  }

  /** An object goes by the hash of what was read, so a damaged one cannot pass for the original. */
  add(type: string, body: Buffer): void {
    const id = createHash("sha1").update(`${type} ${body.length}\0`).update(body).digest("hex");
    if (type === "blob") this.blobs.set(id, body);
    if (type === "tree") this.trees.set(id, body);
    if (type !== "commit") return;
    const [, tree, parent, committer, message] =
      /^tree (\w+)\n(?:parent (\w+)\n)?.*?^committer ([^\n]+)\n\n(.*)/ms.exec(body.toString()) ?? [];
    if (tree && committer && message) this.commits.set(id, { id, tree, parent, committer, message });
  }

  snapshotOf(tree: string, prefix = "", files: Snapshot = new Map()): Snapshot {
    const body = this.trees.get(tree);
    if (!body) return files.set(prefix, `${FOLDER_MODE} ${tree}`);
    for (let at = 0; at < body.length; ) {
      const [space, end] = [body.indexOf(" ", at), body.indexOf(0, at)];
      const [mode, name] = [body.toString("latin1", at, space), body.toString("utf8", space + 1, end)];
      at = end + 21;
      const id = body.toString("hex", end + 1, at);
      if (mode === FOLDER_MODE) this.snapshotOf(id, `${prefix}${name}/`, files);
      else files.set(prefix + name, `${mode} ${id}`);
    }
    return files;
  }

  private readLoose(objects: string): void {
    const paths = existsSync(objects) ? readdirSync(objects, { recursive: true, encoding: "utf8" }) : [];
    for (const path of paths.filter((name) => /^\w\w\/\w{38}$/.test(name))) {
      const packed = readFileSync(join(objects, path));
      try {
        const object = inflateSync(packed);
        this.add(object.toString("latin1", 0, object.indexOf(" ")), object.subarray(object.indexOf(0) + 1));
      } catch {
        // It is lost.
      }
    }
  }

  /** Halves a batch that fails, until the damaged objects stand alone. */
  private async readPacked(scratch: string, ids: string[]): Promise<void> {
    if (ids.length === 0) return;
    const output: Buffer | undefined = await gitIn(scratch, `${ids.join("\n")}\n`)
      .binaryCatFile(["--batch=%(objecttype) %(objectsize)"])
      .catch(() => undefined);
    if (!output && ids.length > 1) {
      await this.readPacked(scratch, ids.slice(0, ids.length >> 1));
      await this.readPacked(scratch, ids.slice(ids.length >> 1));
    }
    for (let at = 0; output?.includes("\n", at); ) {
      const start = output.indexOf("\n", at) + 1;
      const [type = "", size] = output.toString("latin1", at, start - 1).split(" ");
      at = size === "missing" ? start : start + Number(size) + 1;
      if (size !== "missing") this.add(type, output.subarray(start, at - 1));
    }
  }
}
