import { createHash } from "node:crypto";
import { closeSync, constants, createReadStream, mkdirSync, type Stats } from "node:fs";
import { copyFile, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { RunScope } from "../agent/tool.ts";
import { ignoringCodes, unlessRefused } from "../base/errors.ts";
import { newId } from "../base/id.ts";
import { displaced } from "../changes/displaced.ts";
import type { Uses } from "../chat/core.ts";
import { recordDisplaced } from "../chat/working-files.ts";
import { oneLine } from "../text/strings.ts";
import { replaceFile, walk } from "../workspace/disk.ts";
import type { Jail } from "../workspace/jail.ts";
import { COPIES, Trash } from "../workspace/trash.ts";

/** A command can install these again. */
const INSTALLED = /(^|\/)(node_modules|__pycache__|\.venv)$/;

/** A command can overwrite a file in place, so only a copy made beforehand can bring it back. One serves a whole run. */
export class FileCopies implements AsyncDisposable {
  private readonly copies = new Map<string, { copy: string; stats: Stats }>();
  private readonly jail: Jail;
  private readonly folder: string;

  constructor(jail: Jail) {
    this.jail = jail;
    // Named after the space, so that /forget finds what a crash leaves.
    this.folder = join(jail.home.staging, COPIES, `${basename(jail.roots.space)}.${newId()}`);
  }

  /** Runs a command, and keeps what it removes or replaces. Resolves with its report, and what the model should know. */
  async around(parts: Uses<"ledger">, scope: RunScope, command: () => Promise<string>): Promise<string> {
    const before = await this.list();
    for (const [path, { copy, stats }] of this.copies)
      if (!isUntouched(stats, before.get(path))) await this.forget(path, copy);
    const trash = new Trash(this.jail);
    for (const [path, stats] of before) {
      if (this.copies.has(path) || scope.made.has(path) || trash.holds(scope.id, path)) continue;
      const copy = join(this.folder, newId());
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      const isCopied = await this.using(path, (file) => copyFile(file, copy, constants.COPYFILE_FICLONE));
      if (isCopied) this.copies.set(path, { copy, stats });
    }
    let report: string;
    let spared: string[];
    try {
      report = await command();
    } finally {
      spared = await this.compare(parts, scope, before);
    }
    if (spared.length === 0) return report;
    return `${report}\n[Put back: ${oneLine(spared.join(", "), 300)}. This chat holds outside text, so delete the person's files with remove, which asks them.]`;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return rm(this.folder, { recursive: true, force: true });
  }

  /** Resolves with the files that it put back. */
  private async compare(
    parts: Uses<"ledger">,
    scope: RunScope,
    before: Map<string, Stats>,
  ): Promise<string[]> {
    const after = await this.list();
    const arrivals = new Map(
      [...after].filter(([path]) => !before.has(path)).map(([path, { ino }]) => [ino, path]),
    );
    const lost = new Map<string, string>();
    const spared: string[] = [];
    const trash = new Trash(this.jail);
    for (const [path, { copy, stats }] of [...this.copies]) {
      if (isUntouched(stats, after.get(path))) continue;
      this.copies.delete(path);
      const arrival = arrivals.get(stats.ino);
      // A path has one place in the trash, so a file that moves onto such a path is kept under its old one.
      const place = after.has(path) ? path : arrival && !trash.holds(scope.id, arrival) && arrival;
      const now = place ? after.get(place) : undefined;
      // Appending takes nothing away.
      if (place && now && now.size >= stats.size && (await this.startsWith(place, copy, stats.size))) {
        if (now.size === stats.size) this.copies.set(place, { copy, stats: now });
        else await rm(copy);
        arrivals.delete(now.ino);
        scope.made.delete(place);
      } else if (!after.has(path) && scope.seen().exposedTo && this.putBack(path, copy)) spared.push(path);
      else lost.set(path, copy);
    }
    for (const path of arrivals.values()) scope.made.add(path);
    for (const path of before.keys()) if (!after.has(path)) scope.made.delete(path);
    const cameOrWent = new Set(before.keys()).symmetricDifference(new Set(after.keys()));
    const keptBefore = [...cameOrWent].filter((path) => trash.holds(scope.id, path));
    for (const [path, copy] of lost) trash.keep(scope.id, path, copy);
    trash.touch(scope.id);
    const touched = [...lost.keys(), ...keptBefore].map((path) =>
      displaced(path, after.has(path) ? "replaced" : "removed"),
    );
    await recordDisplaced(parts, scope, touched);
    return spared;
  }

  /** Fails if a folder or a link has taken its place. */
  private putBack(path: string, copy: string): boolean {
    return unlessRefused(() => ignoringCodes(["EISDIR"], () => replaceFile(this.jail, path, copy))) ?? false;
  }

  private async forget(path: string, copy: string): Promise<void> {
    this.copies.delete(path);
    await rm(copy, { force: true });
  }

  private async list(): Promise<Map<string, Stats>> {
    const files = await Array.fromAsync(walk(this.jail.locate("files"), (folder) => !INSTALLED.test(folder)));
    return new Map(files.map(([path, stats]) => [`files/${path}`, stats]));
  }

  private async startsWith(path: string, copy: string, size: number): Promise<boolean> {
    if (size === 0) return true;
    let digest = "";
    await this.using(path, async (file) => {
      digest = await digestOf(file, size);
    });
    return digest === (await digestOf(copy, size));
  }

  /** Another command may swap the file for a link meanwhile, so it is held open and reached by its descriptor. */
  private async using(path: string, use: (file: string) => Promise<void>): Promise<boolean> {
    const descriptor = unlessRefused(() => this.jail.open(path));
    if (descriptor === undefined) return false;
    await use(`/dev/fd/${descriptor}`).finally(() => closeSync(descriptor));
    return true;
  }
}

function isUntouched(earlier: Stats, now: Stats | undefined): boolean {
  return earlier.ino === now?.ino && earlier.size === now.size && earlier.ctimeMs === now.ctimeMs;
}

async function digestOf(file: string, size: number): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(file, { end: size - 1 }), hash);
  return hash.digest("hex");
}
