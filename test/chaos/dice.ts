import { createHash } from "node:crypto";

/** Seeded choices. Each name has its own sequence, so that one part's timing does not shift another's choices. */
export class Dice {
  private rolls = 0;
  private readonly name: string;

  constructor(name: string) {
    this.name = name;
  }

  fork(name: string): Dice {
    return new Dice(`${this.name}/${name}`);
  }

  below(limit: number): number {
    const hash = createHash("sha256")
      .update(`${this.name} ${this.rolls++}`)
      .digest();
    return Math.floor((hash.readUInt32BE() / 2 ** 32) * limit);
  }

  pick<Item>(items: readonly Item[]): Item | undefined {
    return items[this.below(items.length)];
  }

  weighted<Name extends string>(weights: Record<Name, number>): Name {
    const entries = Object.entries(weights) as [Name, number][];
    return this.pick(entries.flatMap(([name, weight]) => Array<Name>(weight).fill(name)))!;
  }
}
