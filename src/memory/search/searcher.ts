import { SECOND } from "../../base/time.ts";
import type { Uses } from "../../chat/core.ts";
import { liveEmbedder } from "../../model/live.ts";
import type { Embedder } from "../../model/model.ts";
import { indexedVersion, versionOf } from "./file-sync.ts";
import { fileHit, type Hit, messageHit } from "./hits.ts";
import { type Entry, StaleIndex } from "./index-file.ts";
import { Indexes, type Owner } from "./indexes.ts";
import type { MessageRow } from "./message-sync.ts";
import { dayOf } from "./periods.ts";
import { parseQuery, type Query } from "./query.ts";
import { fuse, type Ranked, rank } from "./rank.ts";
import { hasSharedKnowledge } from "./sources.ts";
import type { Vectors } from "./vectors.ts";

type Parts = Uses<"settings" | "log" | "store" | "workspace">;

export interface SearchOptions {
  limit: number;
  /** How long to wait for a backlog to be indexed, before searching what there is. By default, until it is done. */
  patienceMs?: number;
  /** Leaves out the embedding model, which takes a request. */
  byWordsOnly?: boolean;
  /** Leaves out the space's own index. */
  sharedOnly?: boolean;
  /** Narrows the ranking before anything is read. */
  select?(ranked: Ranked[], query: Query): Ranked[];
  accept?(hit: Hit): boolean | Promise<boolean>;
}

export interface Results {
  hits: Hit[];
  /** False while a backlog is still being indexed. */
  isComplete: boolean;
}

const EMBEDDING_PATIENCE_MS = 2 * SECOND;

/** Whether the work was done in time. It goes on either way. */
function within(ms: number | undefined, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const timer = ms === undefined ? undefined : setTimeout(resolve, ms, false);
    work.then(() => resolve(true), reject).finally(() => clearTimeout(timer));
  });
}

/** The index only suggests. What is returned has just been checked against the store or the disk. */
export class Searcher {
  private readonly closing = new AbortController();
  private readonly indexes: Indexes;
  private readonly embedder: () => Embedder | undefined;
  private loading: Promise<Vectors> | undefined;
  readonly core: Parts;

  constructor(core: Parts) {
    this.core = core;
    this.indexes = new Indexes(core, this.closing.signal);
    this.embedder = liveEmbedder(core.settings);
  }

  async search(space: string, text: string, options: SearchOptions): Promise<Results> {
    const owners: Owner[] = options.sharedOnly ? [] : [space];
    if (hasSharedKnowledge(this.core.workspace.jail(space))) owners.push(undefined);
    try {
      return await this.searchIn(owners, space, text, options);
    } catch (error) {
      this.indexes.dropIfDamaged(error instanceof StaleIndex ? [space] : owners, error);
      return this.searchIn(owners, space, text, options);
    }
  }

  /** A piece of a file with those before and after it. Empty once the file has changed. */
  piecesAround(space: string, id: number, reach: number): Hit[] {
    for (const owner of [space, undefined]) {
      const index = this.indexes.of(owner);
      const path = index.entry(id)?.path;
      if (!path || !this.isCurrent(space, owner, path)) continue;
      const side = (sql: string): Entry[] => index.sql<Entry>(sql).all(path, id, reach);
      return [
        ...side("select * from entries where path = ? and id < ? order by id desc limit ?").reverse(),
        ...side("select * from entries where path = ? and id >= ? order by id limit ? + 1"),
      ].map((entry) => fileHit(entry, path));
    }
    return [];
  }

  message(space: string, id: number): Promise<MessageRow | undefined> {
    return this.core.store.db
      .selectFrom("messages")
      .selectAll()
      .where("id", "=", id)
      .where("space", "=", space)
      .executeTakeFirst();
  }

  close(): void {
    this.closing.abort();
    this.indexes.close();
  }

  private async searchIn(
    owners: Owner[],
    space: string,
    text: string,
    options: SearchOptions,
  ): Promise<Results> {
    const { limit, patienceMs, byWordsOnly, select, accept } = options;
    const synced = Promise.all(owners.map((owner) => this.indexes.sync(owner)));
    const embedded = synced
      .then(() => this.embed(owners))
      .catch((err: unknown) => {
        if (!this.closing.signal.aborted) this.core.log.warn({ err, space }, "indexing failed");
      });
    const isComplete = await within(patienceMs, synced);
    const nearest = byWordsOnly ? [] : await this.nearest(owners, text, embedded, limit);

    const indexes = owners.map((owner) => this.indexes.of(owner));
    const query = parseQuery(text, options.sharedOnly ? undefined : indexes[0], dayOf(Date.now()));
    const ranked = fuse(rank(indexes, query, limit), nearest);
    const hits = new Map<string, Hit>();
    for (const { id } of select?.(ranked, query) ?? ranked) {
      const hit = await this.check(owners, space, id);
      if (hit && !hits.has(hit.id) && (!accept || (await accept(hit)))) hits.set(hit.id, hit);
      if (hits.size === limit) break;
    }
    return { hits: [...hits.values()], isComplete };
  }

  private vectors(): Promise<Vectors> | undefined {
    if (!this.embedder()) return undefined;
    this.loading ??= import("./vectors.ts").then(
      ({ Vectors }) => new Vectors(this.embedder, this.indexes, this.core.log, this.closing.signal),
    );
    return this.loading;
  }

  private async embed(owners: Owner[]): Promise<void> {
    const vectors = await this.vectors();
    await Promise.all(owners.map((owner) => vectors?.fill(owner)));
  }

  private async nearest(
    owners: Owner[],
    text: string,
    embedded: Promise<void>,
    count: number,
  ): Promise<number[]> {
    const vectors = await this.vectors();
    if (!vectors || !text.trim()) return [];
    return vectors.nearest(owners, text, within(EMBEDDING_PATIENCE_MS, embedded), count);
  }

  private async check(owners: Owner[], space: string, id: number): Promise<Hit | undefined> {
    for (const owner of owners) {
      const entry = this.indexes.of(owner).entry(id);
      if (!entry) continue;
      if (entry.path)
        return this.isCurrent(space, owner, entry.path) ? fileHit(entry, entry.path) : undefined;
      const message = await this.message(space, entry.message ?? 0);
      if (!message?.text.includes(entry.text)) throw new StaleIndex();
      return messageHit(message, entry.text);
    }
    return undefined;
  }

  private isCurrent(space: string, owner: Owner, path: string): boolean {
    const version = versionOf(this.core.workspace.jail(space), path);
    return version !== undefined && version === indexedVersion(this.indexes.of(owner), path);
  }
}
