import type { FileVersion } from "../workspace/file.ts";

// A weave holds every line that a file has had, in order, so that each keeps its identity and its place.

export class Line {
  readonly file: WovenFile;
  readonly text: string;
  /** A binary file is one line, which holds all of it. */
  whole?: FileVersion;
  previous: Line = this;
  next: Line = this;
  removedBy?: Toggle;
  madeBy?: Carry;
  takenBy?: Carry;

  constructor(file: WovenFile, text: string) {
    this.file = file;
    this.text = text;
  }

  get stands(): boolean {
    return !this.removedBy && !this.takenBy && (this.madeBy?.isApplied ?? true);
  }
}

export class WovenFile {
  path: string;
  /** The lines that stand. */
  lines: Line[] = [];
  /** What the history last had, which is nothing once the file has been removed. */
  version: FileVersion | undefined;
  private readonly end: Line = new Line(this, "");

  constructor(path: string) {
    this.path = path;
  }

  /**
   * Makes a line that is to stand before `following`, or last. It goes after the lines that once stood there,
   * unless it takes the place of one of them. The caller puts it into `lines`.
   */
  insert(text: string, following: Line = this.end, replaced?: Line): Line {
    let previous = following.previous;
    if (replaced?.file === this) {
      let gone = previous;
      while (gone !== replaced && gone !== this.end && !gone.stands) gone = gone.previous;
      if (gone === replaced) previous = gone;
    }
    const line = new Line(this, text);
    [line.previous, line.next] = [previous, previous.next];
    line.previous.next = line.next.previous = line;
    return line;
  }

  refresh(): void {
    this.lines = [];
    for (let line = this.end.next; line !== this.end; line = line.next)
      if (line.stands) this.lines.push(line);
  }
}

interface Toggle {
  kind: "add" | "remove";
  line: Line;
}

/** Lines became another line: one that was moved or rewritten, or several that upkeep merged. */
export interface Carry {
  kind: "move" | "rewrite";
  from: Line[];
  to: Line;
  /** The id of its change. A hand edit has none. */
  by: string | undefined;
  /** Greater for a later one. */
  order: number;
  /** False once its change is undone. */
  isWanted: boolean;
  /** False also while it is taken apart, because one of its sources was undone. */
  isApplied: boolean;
}

interface Rename {
  kind: "rename";
  file: WovenFile;
  from: string;
  to: string;
}

export type Step = Toggle | Carry | Rename;

/** A line whose later rewrite a reversal overruled. */
export interface Rewritten {
  line: Line;
  now: Line;
  by: string[];
}

export function setApplied(carry: Carry, isApplied: boolean): void {
  carry.isApplied = isApplied;
  for (const line of carry.from) line.takenBy = isApplied ? carry : undefined;
}

/** One undo or redo of steps. It overrules later rewrites, and lists them. */
export class Unweaving {
  readonly files = new Set<WovenFile>();
  readonly rewritten: Rewritten[] = [];
  /** Whether anything of the steps was left to reverse. */
  hasActed = false;
  /** Whether other changes' moves were taken apart or made again on the way. */
  hasFollowed = false;
  private readonly apart: Set<Carry>;

  /** `apart` has the carries that wait for a source to come back. */
  constructor(apart: Set<Carry>) {
    this.apart = apart;
  }

  undo(steps: Step[]): void {
    for (const step of steps.toReversed()) this.turn(step, false);
  }

  redo(steps: Step[]): void {
    for (const step of steps) this.turn(step, true);
  }

  /** A carry that lacks a source stays apart, so that nothing undone comes back inside its result. */
  finish(): void {
    // Where two would take one line, the newer does.
    const wanted = [...this.apart].filter(({ isWanted }) => isWanted).sort((a, b) => b.order - a.order);
    const isReady = ({ from }: Carry): boolean => from.every((line) => line.stands);
    for (let carry = wanted.find(isReady); carry; carry = wanted.find(isReady)) {
      this.set(carry, true);
      this.hasFollowed = true;
    }
    for (const file of this.files) file.refresh();
  }

  private turn(step: Step, isOn: boolean): void {
    if (step.kind === "rename") {
      if (!step.file.version) return;
      step.file.path = isOn ? step.to : step.from;
      this.touch(step.file);
    } else if ("line" in step) {
      const { line } = step;
      const shows = isOn === (step.kind === "add");
      if (shows ? line.removedBy !== step : !this.free(line)) return;
      line.removedBy = shows ? undefined : step;
      this.touch(line.file);
    } else {
      step.isWanted = isOn;
      if (isOn) this.makeAgain(step);
      else this.takeBack(step);
    }
  }

  private takeBack(carry: Carry): void {
    // A line that was moved and then removed stays removed. One that was replaced comes back.
    if (!carry.isApplied || this.free(carry.to) || carry.kind === "rewrite") {
      if (carry.isApplied) this.set(carry, false);
      this.hasActed = true;
    }
  }

  private makeAgain(carry: Carry): void {
    this.hasActed = true;
    if (carry.isApplied) return;
    const isFree = (line: Line): boolean =>
      carry.kind === "move" ? line.stands : this.free(line) || !line.takenBy;
    if (carry.from.every(isFree)) this.set(carry, true);
    else this.apart.add(carry);
  }

  /** Makes a line stand again by taking apart what became of it. Fails if that has been removed. */
  private free(line: Line): boolean {
    const carries: Carry[] = [];
    let now = line;
    for (; now.takenBy; now = now.takenBy.to) carries.push(now.takenBy);
    if (!now.stands) return false;
    const rewrites = carries.filter(({ kind }) => kind === "rewrite");
    if (isReworded(line, carries))
      this.rewritten.push({ line, now, by: rewrites.flatMap(({ by }) => by ?? []) });
    for (const carry of carries.toReversed()) this.set(carry, false);
    this.hasFollowed ||= carries.length > 0;
    return true;
  }

  private set(carry: Carry, isApplied: boolean): void {
    setApplied(carry, isApplied);
    if (isApplied) this.apart.delete(carry);
    else this.apart.add(carry);
    for (const { file } of [...carry.from, carry.to]) this.touch(file);
  }

  private touch(file: WovenFile): void {
    this.files.add(file);
    this.hasActed = true;
  }
}

/** Apart from upkeep's merges. A line that was rewritten and then typed back is in nobody's way. */
function isReworded(line: Line, carries: Carry[]): boolean {
  let [expected, found] = [line.text, line.text];
  for (const { from, to } of carries) {
    if (from.length > 1 && found !== expected) return true;
    if (from.length > 1) expected = to.text;
    found = to.text;
  }
  return found !== expected;
}
