import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { unlessRefused } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import type { Draft } from "../workspace/draft.ts";
import { statOf } from "../workspace/jail.ts";
import { type FoundSkill, isLoaded, skillsIn } from "./catalogue.ts";

/** The skills below one root, as they were read at one moment. */
export class Scan {
  readonly skills: FoundSkill[];
  /** The host's folders in which a change would matter. */
  readonly folders: string[] = [];
  private readonly stamps = new Map<string, number | undefined>();

  constructor(draft: Draft, root: string) {
    const base = unlessRefused(() => draft.jail.locate(root)) ?? "";
    const onHost = (path: string): string => base + path.slice(root.length);
    this.skills = skillsIn(draft, root, (path) => {
      const stats = base ? statOf(onHost(path)) : undefined;
      // NaN equals nothing, so what cannot be trusted is read again.
      this.stamps.set(onHost(path), !base || (stats && !hasSettled(stats)) ? Number.NaN : stampOf(stats));
      if (stats?.isDirectory()) this.folders.push(onHost(path));
    });
    for (const { path } of this.skills.filter(isLoaded)) this.stamps.delete(onHost(dirname(path)));
  }

  /** How many files `isCurrent` looks at: one for each skill and each grouping folder. */
  get cost(): number {
    return this.stamps.size;
  }

  isCurrent(): boolean {
    for (const [location, stamp] of this.stamps) if (stampOf(statOf(location)) !== stamp) return false;
    return true;
  }
}

function stampOf(stats: Stats | undefined): number | undefined {
  return stats && stats.ctimeMs + stats.size + (stats.ino % 2 ** 32);
}

/** A file could change again within one step of its file system's clock, which is long where it counts whole seconds. */
function hasSettled({ ctimeMs }: Stats): boolean {
  return Math.abs(Date.now() - ctimeMs) > (ctimeMs % SECOND === 0 ? 2 * SECOND : 20);
}
