import { LRUCache } from "lru-cache";
import type { Uses } from "../chat/core.ts";
import type { Draft } from "../workspace/draft.ts";
import {
  BUILTIN,
  type FoundSkill,
  isOwn,
  OWN,
  resolveSkills,
  SHARED,
  type Skill,
  type SkillReport,
  skillsIn,
} from "./catalogue.ts";
import { Host } from "./host.ts";
import { type Listing, listingOf } from "./listing.ts";
import { Scan } from "./scan.ts";
import { WatchedRoot } from "./watched-root.ts";

/** The skills that one space sees. */
export interface Catalogue {
  /** By `skillKey`. */
  ready: Map<string, Skill>;
  reports: SkillReport[];
  listing: Listing;
  /** The folders of the space's skills that have the same place as one of the operator's. */
  copies: string[];
}

const TICKS_PER_POLL = 5;
const MOST_SKILLS_HELD = 50_000;

/** Keeps skills in memory. No space is watched: its folder is checked when it is used, so idle ones cost nothing. */
export class Library {
  private readonly roots: WatchedRoot[];
  private readonly scans = new LRUCache<string, Scan>({
    maxSize: MOST_SKILLS_HELD,
    sizeCalculation: ({ cost }) => cost + 10,
  });
  private readonly catalogues = new LRUCache<string, { sources: unknown[]; catalogue: Catalogue }>({
    maxSize: MOST_SKILLS_HELD,
    sizeCalculation: ({ catalogue }) => catalogue.reports.length + 10,
  });
  private host: Host;
  private ticks = 0;
  private readonly core: Uses<"workspace" | "settings" | "log">;

  constructor(core: Uses<"workspace" | "settings" | "log">) {
    this.core = core;
    const { workspace, settings, log } = core;
    this.roots = [SHARED, BUILTIN].map((root) => new WatchedRoot(workspace.draft(""), root, log));
    this.host = new Host(workspace.home, settings);
  }

  catalogue(draft: Draft): Catalogue {
    const common = this.roots.map((root) => root.current());
    if (draft.changes.some(isOwn)) return this.build(skillsIn(draft, OWN), common);
    const own = this.scanOf(draft).skills;
    // Spaces without skills of their own share one catalogue.
    const key = own.length > 0 ? draft.space : "";
    const sources = [key && own, ...common, this.host];
    const held = this.catalogues.get(key);
    if (held?.sources.every((source, index) => source === sources[index])) return held.catalogue;
    const catalogue = this.build(own, common);
    this.catalogues.set(key, { sources, catalogue });
    return catalogue;
  }

  /** Looks at everything now, without waiting for an event or a poll. */
  refresh(): void {
    for (const root of this.roots) root.checked();
    this.host = this.host.renewed();
  }

  async tick(): Promise<void> {
    if (++this.ticks % TICKS_PER_POLL === 0) this.host = this.host.renewed();
    for (const root of this.roots) await root.tick();
  }

  async close(): Promise<void> {
    await Promise.all(this.roots.map((root) => root.close()));
  }

  private scanOf(draft: Draft): Scan {
    const held = this.scans.get(draft.space);
    if (held?.isCurrent()) return held;
    const scan = new Scan(draft, OWN);
    this.scans.set(draft.space, scan);
    return scan;
  }

  private build(own: FoundSkill[], common: Scan[]): Catalogue {
    const others = common.flatMap(({ skills }) => skills);
    const { ready, reports } = resolveSkills([...own, ...others], this.host);
    const originals = new Set(others.filter((skill) => "name" in skill).map(folderOf));
    return {
      ready,
      reports,
      listing: listingOf([...ready.values()], this.core.settings.MULL_MAX_SKILL_LIST_CHARS),
      copies: own.map(folderOf).filter((folder) => originals.has(`shared/${folder}`)),
    };
  }
}

export function folderOf({ path }: { path: string }): string {
  return path.slice(0, path.lastIndexOf("/"));
}
