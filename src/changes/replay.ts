import { type FileChange, type FileVersion, isBinary, isSame } from "../workspace/file.ts";
import { isNotes } from "../workspace/paths.ts";
import type { LandingKind } from "./changes.ts";
import { blobId } from "./git.ts";
import { changedStretch, type Hunk, hunksBetween, linesOf } from "./lines.ts";
import { type Clash, joinSteps, wholeFileClash, withLines } from "./merge.ts";
import { type Move, weaveIn, weaveMove } from "./steps.ts";
import { type Carry, type Step, Unweaving, WovenFile } from "./weave.ts";

/** A commit. One that is no landing is a hand edit. */
export interface Revision {
  landing?: { change: string; kind: LandingKind };
  files: FileChange[];
}

export interface Plan {
  /** Against the latest commit. Where there are clashes, this is what overruling them gives. */
  files: FileChange[];
  clashes: Clash[];
  /** What the landings that it reverses did. */
  own: FileChange[];
  /** Later edits have left nothing of it to reverse. */
  isSpent: boolean;
  /** Some of it lay under a later move, so `files` holds more than the change's own lines. */
  isFollowed: boolean;
  /** For each consolidation, which of its moves are in effect afterwards. */
  applied: Map<string, (boolean | undefined)[]>;
}

interface Effect {
  steps: Step[];
  moves: (Carry | undefined)[];
  /** What its latest reversal did beyond its steps, as one from before lines had identities may have. */
  surplus: Step[];
  /** The files of its latest landings. */
  files: FileChange[];
}

const MOST_COMPARED = 20;

/** Works out each line's identity from the history, so nothing more is stored, and old histories gain it too. */
export class Replay {
  private readonly present = new Map<string, WovenFile>();
  private readonly effects = new Map<string, Effect>();
  private readonly apart = new Set<Carry>();
  private readonly change: string;
  private readonly moves: ReadonlyMap<string, Move[]>;

  /** `change` is the one to reverse. `moves` has the steps of each consolidation, by its change's id. */
  constructor(change: string, moves: ReadonlyMap<string, Move[]>) {
    this.change = change;
    this.moves = moves;
  }

  /** Oldest first. A reversal must come after the landings that made its change. */
  add({ landing, files }: Revision): void {
    for (const { path, before } of files) if (before) this.fileAt(path, before);
    if (!landing) return void this.edit(files, undefined);
    const { change, kind } = landing;
    const effect = this.effectOf(change);
    if (kind === "make") {
      const moves = this.moves.get(change) ?? [];
      effect.moves = moves.map((move) => weaveMove(move, (path) => this.fileAt(path), change));
      const moved = effect.moves.filter((carry) => carry !== undefined);
      const touched = moved.flatMap(({ from, to }) => [...from, to].map(({ file }) => file));
      effect.steps = effect.steps.concat(moved, this.edit(files, change, new Set(touched)));
    } else {
      const { files: touched } = this.reverse(effect, kind);
      for (const [path, file] of this.present) if (file.path !== path) this.present.delete(path);
      for (const file of touched) if (file.lines.length > 0) this.present.set(file.path, file);
      effect.surplus = this.edit(files, change, touched);
    }
    // Only these are needed later, and all versions of a long history would not fit in memory.
    if (change === this.change) effect.files = kind === "make" ? effect.files.concat(files) : files;
  }

  /** Call once, after the last commit. */
  plan(kind: "undo" | "redo"): Plan {
    const effect = this.effectOf(this.change);
    const clashes: Clash[] = [];
    const done = this.reverse(effect, kind);
    for (const [path, found] of Map.groupBy(done.rewritten, ({ now }) => now.file.path)) {
      const lines = found.filter(({ line, now }) => !line.whole && !now.whole).reverse();
      const [expected, now] = [lines.map(({ line }) => line.text), lines.map(({ now }) => now.text)];
      clashes.push({ path, expected, found: now, by: found.flatMap(({ by }) => by) });
    }
    const own = new Map(joinSteps(effect.files).map((file) => [file.path, file]));
    const renamed = [...this.present].flatMap(([path, file]) => (file.path === path ? [] : path));
    const paths = new Set([...own.keys(), ...renamed, ...Array.from(done.files, ({ path }) => path)]);
    const files = Array.from(paths, (path) => {
      const woven = [...done.files].filter((file) => file.path === path);
      const { after, isClash } = this.versionAt(path, woven, own.get(path));
      if (isClash) clashes.push(wholeFileClash(path));
      return { path, before: this.present.get(path)?.version, after };
    }).filter(({ before, after }) => !isSame(before, after));
    const applied = Array.from(
      this.effects,
      ([id, { moves }]) => [id, moves.map((one) => one?.isApplied)] as const,
    );
    const isSpent = files.length === 0 && !done.hasActed;
    return {
      files,
      clashes,
      own: [...own.values()],
      isSpent,
      isFollowed: done.hasFollowed,
      applied: new Map(applied),
    };
  }

  private effectOf(change: string): Effect {
    return this.effects.getOrInsert(change, { steps: [], moves: [], surplus: [], files: [] });
  }

  private reverse(effect: Effect, kind: "undo" | "redo"): Unweaving {
    const unweaving = new Unweaving(this.apart);
    unweaving.undo(effect.surplus);
    unweaving[kind](effect.steps);
    unweaving.finish();
    return unweaving;
  }

  /** What is to be at a path. `own` is what the landings that are being reversed did there. */
  private versionAt(
    path: string,
    woven: WovenFile[],
    own: FileChange | undefined,
  ): { after: FileVersion | undefined; isClash?: boolean } {
    const present = this.present.get(path);
    const candidates = new Set([...woven, ...(present?.path === path ? [present] : [])]);
    const [file, rival] = [...candidates].filter(({ lines }) => lines.length > 0);
    const lines = file?.lines ?? [];
    const whole = lines.find((line) => line.whole)?.whole;
    const isFragment = file && file !== present && !file.version && (!own || own.after);
    // Only notes can be joined with another file of their name, or stand without the rest of their own.
    if (rival || isFragment || (whole && lines.length > 1))
      return {
        after: file?.version && file !== present ? file.version : (whole ?? own?.before),
        isClash: true,
      };
    const texts = lines.map(({ text }) => text);
    const current = file && file !== present ? file.version : present?.version;
    const isAsLeft = own && isSame(current, own.after);
    if (isAsLeft && isSameText(texts, textsOf(own.before))) return { after: own.before };
    const { before, after } = own ?? { before: current, after: current };
    if (
      candidates.size > 0 &&
      isSameText(texts, textsOf(current)) &&
      before?.executable === after?.executable
    )
      return { after: current };
    return { after: whole ?? withLines({ path, before: after, after: before }, current, texts) };
  }

  /** Weaves in a commit. The files in `altered` have been changed ahead of it, and only the rest is left to do. */
  private edit(files: FileChange[], by: string | undefined, altered = new Set<WovenFile>()): Step[] {
    const renames = altered.size > 0 ? [] : this.rename(files);
    const targets = new Map(Array.from(altered, (file) => [file, file.version]));
    for (const { path, after } of files)
      if (after || this.present.has(path)) targets.set(this.fileAt(path), after);
    for (const file of targets.keys()) if (this.present.get(file.path) !== file) targets.set(file, undefined);
    const edits = Array.from(targets, ([file, after]) => ({
      file,
      hunks: hunksOf(file, after, altered.has(file)),
    }));
    const steps = weaveIn(edits, by);
    for (const [file, after] of targets) {
      file.version = after;
      if (file.lines[0] && isBinary(after)) file.lines[0].whole = after;
      if (!after && !isNotes(file.path) && this.present.get(file.path) === file)
        this.present.delete(file.path);
    }
    return [...renames, ...steps];
  }

  private rename(files: FileChange[]): Step[] {
    const others = files.filter(({ path }) => !isNotes(path));
    const created = new Set(others.filter(({ before }) => !before));
    return others.flatMap(({ path: from, before, after }): Step[] => {
      const twin = after ? undefined : successorOf(before, [...created]);
      const file = this.present.get(from);
      if (!twin || !file || !before?.bytes.length) return [];
      created.delete(twin);
      this.present.delete(from);
      file.path = twin.path;
      this.present.set(twin.path, file);
      return [{ kind: "rename", file, from, to: twin.path }];
    });
  }

  /** A file is first seen as it was before its first commit. */
  private fileAt(path: string, version?: FileVersion): WovenFile {
    return this.present.getOrInsertComputed(path, () => {
      const file = new WovenFile(path);
      file.version = version;
      file.lines = textsOf(version).map((text) => file.insert(text));
      if (file.lines[0] && isBinary(version)) file.lines[0].whole = version;
      return file;
    });
  }
}

function textsOf(file: FileVersion | undefined): string[] {
  return file && isBinary(file) ? [`\0${blobId(file.bytes)}`] : linesOf(file);
}

/** As for git, a file was renamed if a new one has half of its lines or more. */
function successorOf(file: FileVersion | undefined, created: FileChange[]): FileChange | undefined {
  const twin = created.find(({ after }) => isSame(after, file));
  if (twin || created.length > MOST_COMPARED) return twin;
  const distinct = (version: FileVersion | undefined): Set<string> =>
    new Set(textsOf(version).filter((line) => line.trim()));
  const own = distinct(file);
  const shares = created.map(({ after }) => {
    const other = distinct(after);
    return own.intersection(other).size / Math.max(own.size, other.size);
  });
  return created[shares.findIndex((share) => share >= 0.5 && shares.every((other) => !(other > share)))];
}

function isSameText(one: string[], other: string[]): boolean {
  return one.length === other.length && one.every((line, index) => line === other[index]);
}

function hunksOf(file: WovenFile, after: FileVersion | undefined, isAltered: boolean): Hunk[] {
  const stretch = isAltered ? undefined : changedStretch(file.version, after);
  if (!stretch)
    return hunksBetween(
      file.lines.map(({ text }) => text),
      textsOf(after),
    );
  return hunksBetween(stretch.before, stretch.after, stretch.startAmong(file.lines.length));
}
