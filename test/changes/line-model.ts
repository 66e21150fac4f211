// Notes in which every line has an identity from its birth, so that nothing has to be worked out from text.

export const PATHS = ["MEMORY.md", "memory/2027-01-01.md"];
const TEXTS = ["- tea", "- tea", "- coffee", "- milk", "# Mon", "# Tue"];

class Line {
  removedBy: unknown;
  origin: any;
  fate: any;
  path: string;
  text: string;

  constructor(path: string, text: string) {
    this.path = path;
    this.text = text;
  }

  get stands() {
    return !this.removedBy && !this.fate && (!this.origin || this.origin.from[0].fate === this.origin);
  }

  /** The line itself, and all that it has since become. */
  get lineage(): Line[] {
    return [this, ...(this.fate?.to.lineage ?? [])];
  }
}

export class Model {
  /** Every line that there has been, in its place. */
  readonly files = new Map(PATHS.map((path) => [path, [] as Line[]]));
  private readonly carries: any[] = [];
  private readonly random: (below: number) => number;

  constructor(random: (below: number) => number) {
    this.random = random;
  }

  standing(path: string) {
    return this.files.get(path)!.filter((line) => line.stands);
  }

  texts() {
    return PATHS.map((path) => this.standing(path).map(({ text }) => text));
  }

  /** Makes up to three edits, and returns their steps. Bytes alone must show what was done, or it tries others. */
  edit(): any[] {
    for (;;) {
      const before = PATHS.map((path) => this.standing(path));
      const after = before.map((lines) => [...lines]);
      const steps = Array.from({ length: 1 + this.random(3) }, () => this.propose(before, after));
      if (steps.includes(undefined) || !isEvident(before, after, steps)) continue;
      for (const step of steps) {
        if (step.from) this.join(step);
        else if (step.removed) step.removed.removedBy = step;
      }
      for (const lines of after)
        for (const [index, line] of lines.entries()) this.place(line, lines.slice(index + 1));
      return steps;
    }
  }

  /** Upkeep moves one line, or merges two, and records where they stood. */
  tidy() {
    const all = PATHS.flatMap((path) => this.standing(path));
    if (all.length === 0) return undefined;
    const indexOf = (line: Line) => this.standing(line.path).indexOf(line);
    const from = [...new Set([this.pick(all), this.pick(all)].slice(this.random(2)))];
    from.sort((a, b) => indexOf(b) - indexOf(a));
    const sources = from.map((line) => ({ path: line.path, text: line.text, index: indexOf(line) }));
    const path = from.length > 1 ? from[0]!.path : PATHS.find((other) => other !== from[0]!.path)!;
    const step = { from, to: new Line(path, from.length > 1 ? this.pick(TEXTS) : from[0]!.text) };
    this.join(step);
    const index = sources.findLast((source) => source.path === path)?.index ?? this.standing(path).length;
    this.place(step.to, this.standing(path).slice(index));
    return { steps: [step], move: { sources, result: { path, text: step.to.text, index } } };
  }

  /** Returns whether anything was left to reverse, and whether a later rewrite had to be overruled. */
  reverse(steps: any[], isRedo: boolean) {
    const outcome = { isSpent: true, isClash: false };
    const uncover = (line: Line) => {
      const { lineage } = line;
      if (!lineage.at(-1)!.stands) return false;
      // From its birth or a merge to the next merge or today, its text must have come out the same.
      const ends = lineage.filter(({ fate }) => !fate || fate.from.length > 1);
      outcome.isClash ||= ends.some(({ text }, index) => text !== (ends[index - 1]?.fate.to ?? line).text);
      for (const { fate } of lineage.slice(0, -1).reverse()) link(fate, false);
      return true;
    };
    for (const step of isRedo ? steps : steps.toReversed()) {
      const line = step.added ?? step.removed;
      if (line && Boolean(step.added) === isRedo) {
        if (line.removedBy !== step) continue;
        line.removedBy = undefined;
      } else if (line) {
        if (!uncover(line)) continue;
        line.removedBy = step;
      } else {
        step.isUndone = !isRedo;
        const [source] = step.from;
        if (isRedo && step.isRewrite && source.fate !== step && (uncover(source) || !source.fate))
          link(step, true);
        if (!isRedo && source.fate === step) {
          if (!uncover(step.to) && !step.isRewrite) continue;
          link(step, false);
        }
      }
      outcome.isSpent = false;
    }
    const isReady = (carry: any) => !carry.isUndone && carry.from.every((line: Line) => line.stands);
    // Where two would take one line, the change that is being redone comes first, and then the newer.
    const order = [...steps.filter(({ from }) => from), ...this.carries.toReversed()];
    for (let ready = order.find(isReady); ready; ready = order.find(isReady)) link(ready, true);
    return outcome;
  }

  /** Returns a function that takes back whatever is reversed from now on. */
  save() {
    const things = [...[...this.files.values()].flat(), ...this.carries];
    const copies = things.map(({ removedBy, fate, isUndone }) => ({ removedBy, fate, isUndone }));
    return () => things.map((thing, index) => Object.assign(thing, copies[index]));
  }

  private propose(before: Line[][], after: Line[][]) {
    const [file, target] = [this.random(2), this.random(2)];
    const lines = after[file]!;
    let at = this.random(lines.length + 1);
    const old = lines[at];
    const kind = old ? this.pick(["add", "add", "remove", "rewrite", "move"]) : "add";
    const line = new Line(PATHS[kind === "move" ? target : file]!, this.pick(TEXTS));
    if (kind === "add") {
      while (lines[at]?.text === line.text) at++;
      lines.splice(at, 0, line);
      return { added: line };
    }
    if (!before[file]!.includes(old!)) return undefined;
    lines.splice(at, 1, ...(kind === "rewrite" ? [line] : []));
    if (kind === "remove") return { removed: old };
    if (kind === "move") {
      line.text = old!.text;
      after[target]!.splice(this.random(after[target]!.length + 1), 0, line);
    }
    return { from: [old], to: line, isRewrite: kind === "rewrite" };
  }

  private join(carry: any) {
    carry.to.origin = carry;
    link(carry, true);
    this.carries.push(carry);
  }

  /** A new line stands right after the one that it replaces, or else right before the next that stands. */
  private place(line: Line, following: Line[]) {
    const all = this.files.get(line.path)!;
    if (all.includes(line)) return;
    const next = following.find((other) => all.includes(other));
    const end = next ? all.indexOf(next) : all.length;
    const replaced = all.indexOf(line.origin?.from.findLast(({ path }: Line) => path === line.path));
    const isBeside =
      replaced >= 0 && replaced < end && !all.slice(replaced, end).some(({ stands }) => stands);
    all.splice(isBeside ? replaced + 1 : end, 0, line);
  }

  private pick<Item>(items: Item[]) {
    return items[this.random(items.length)]!;
  }
}

function link(carry: any, isOn: boolean) {
  for (const line of carry.from) line.fate = isOn ? carry : undefined;
}

/** Whether no other story explains the two versions as well. Of adjacent equal lines, the last is the one that came or went. */
function isEvident(before: Line[][], after: Line[][], steps: any[]) {
  const isMove = (step: any) => step.from && !step.isRewrite;
  const gone = steps.flatMap((step) => step.from ?? step.removed ?? []);
  const come = steps.flatMap((step) => step.to ?? step.added ?? []);
  const twins = gone.flatMap((old) => come.filter(({ text }) => text === old.text));
  if (twins.length !== steps.filter(isMove).length) return false;
  return before.every((olds, file) => {
    const news = after[file]!;
    const kept = olds.filter((line) => news.includes(line));
    const gap = (lines: Line[], index: number) =>
      lines
        .slice(
          lines.indexOf(kept[index - 1]!) + 1,
          index < kept.length ? lines.indexOf(kept[index]!) : undefined,
        )
        .filter((line) => !steps.some((step) => isMove(step) && (step.to === line || step.from[0] === line)));
    for (let index = 0; index <= kept.length; index++) {
      const [went, came] = [gap(olds, index), gap(news, index)];
      const isRewrite = steps.some((step) => step.to === came[0] && step.from?.[0] === went[0]);
      if (went.length * came.length > (isRewrite && came.length > 0 ? 1 : 0)) return false;
    }
    const [only] = steps;
    if (steps.length === 1 && !isMove(only))
      return !only.removed || olds[olds.indexOf(only.removed) + 1]?.text !== only.removed.text;
    return alignments(olds, news, kept.length) === 1 && alignments(olds, news, kept.length + 1) === 0;
  });
}

/** In how many ways this many lines can be matched up in order. */
function alignments(olds: Line[], news: Line[], length: number): number {
  let ways = olds.map((old) => news.map(({ text }) => Number(text === old.text)));
  for (let matched = 1; matched < length; matched++) {
    const earlier = ways;
    ways = olds.map((old, row) =>
      news.map(({ text }, column) =>
        text === old.text
          ? earlier.slice(0, row).reduce((sum, cells) => sum + total(cells.slice(0, column)), 0)
          : 0,
      ),
    );
  }
  return length === 0 ? 1 : total(ways.flat());
}

function total(numbers: number[]) {
  return numbers.reduce((sum, number) => sum + number, 0);
}
