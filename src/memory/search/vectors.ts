import { getLoadablePath } from "sqlite-vec";
import type { Log } from "../../base/log.ts";
import { MINUTE, SECOND } from "../../base/time.ts";
import type { Embedder } from "../../model/model.ts";
import { head } from "../../text/strings.ts";
import type { IndexFile } from "./index-file.ts";
import type { Indexes, Owner } from "./indexes.ts";

const BATCH = 32;
const QUERY_CHARS = 800;
const QUERY_TIMEOUT_MS = 5 * SECOND;
/** After a failure, searches go by words alone for this long. */
const REST_MS = MINUTE;
/** So many are picked by the signs of their vectors, a thirty-second of the bytes, and then measured exactly. */
const SHORTLIST = 200;

function bytesOf(vector: Float32Array): Buffer {
  return Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength);
}

function signsOf(vector: Float32Array): Uint8Array {
  return Uint8Array.from({ length: Math.ceil(vector.length / 8) }, (_, byte) =>
    vector.subarray(8 * byte, 8 * byte + 8).reduce((bits, value) => 2 * bits + Number(value > 0), 0),
  );
}

/** Search by meaning. Whatever goes wrong here leaves search by words as it is. */
export class Vectors {
  private readonly fillings = new Map<Owner, Promise<void>>();
  private readonly extended = new WeakSet<IndexFile>();
  /** By embedder, so that corrected settings are tried at once. */
  private readonly restUntil = new WeakMap<Embedder, number>();
  private readonly current: () => Embedder | undefined;
  private readonly indexes: Indexes;
  private readonly log: Log;
  private readonly signal: AbortSignal;

  constructor(current: () => Embedder | undefined, indexes: Indexes, log: Log, signal: AbortSignal) {
    this.current = current;
    this.indexes = indexes;
    this.log = log;
    this.signal = signal;
  }

  /** Embeds what has no vector yet, the newest first. Never rejects. */
  fill(owner: Owner): Promise<void> {
    return this.fillings.getOrInsertComputed(owner, () =>
      this.attempt((embedder) => this.embedAll(embedder, owner)).finally(() => this.fillings.delete(owner)),
    );
  }

  /** The ids of the entries closest in meaning, the closest first, among those embedded once `ready` is. */
  async nearest(owners: Owner[], text: string, ready: Promise<unknown>, count: number): Promise<number[]> {
    const found = await this.attempt(async (embedder) => {
      const signal = AbortSignal.any([this.signal, AbortSignal.timeout(QUERY_TIMEOUT_MS)]);
      const [[vector]] = await Promise.all([embedder.embed([head(text, QUERY_CHARS)], signal), ready]);
      if (!vector || embedder !== this.current()) return [];
      return owners.flatMap((owner) => {
        const index = this.indexes.of(owner);
        this.adopt(embedder, index, vector.length);
        if (!this.extended.has(index)) index.database.loadExtension(getLoadablePath());
        this.extended.add(index);
        return index
          .sql<{ id: number; distance: number }>(
            `select id, vec_distance_cosine(vector, ?) as distance from vectors where distance < 1 and id in
             (select id from signs order by vec_distance_hamming(vec_bit(bits), vec_bit(?)) limit ${SHORTLIST})`,
          )
          .all(bytesOf(vector), signsOf(vector));
      });
    });
    return (found ?? [])
      .sort((a, b) => a.distance - b.distance)
      .slice(0, count)
      .map(({ id }) => id);
  }

  private async attempt<Result>(work: (embedder: Embedder) => Promise<Result>): Promise<Result | undefined> {
    const embedder = this.current();
    if (!embedder || performance.now() < (this.restUntil.get(embedder) ?? 0)) return undefined;
    try {
      return await work(embedder);
    } catch (err) {
      this.restUntil.set(embedder, performance.now() + REST_MS);
      if (!this.signal.aborted)
        this.log.warn({ err }, "embeddings failed, so search goes by words for a minute");
      return undefined;
    }
  }

  /** Forgets the vectors of another model, or of another length from a model of the same name. */
  private adopt({ name }: Embedder, index: IndexFile, length = index.get<number>("dimensions") ?? 0): void {
    if (index.get("model") === name && index.get("dimensions") === length) return;
    index.write(() => {
      index.database.exec(
        "insert or ignore into unembedded select id from signs; delete from signs; delete from vectors",
      );
      index.set("model", name);
      index.set("dimensions", length);
    });
  }

  private async embedAll(embedder: Embedder, owner: Owner): Promise<void> {
    this.adopt(embedder, this.indexes.of(owner));
    for (;;) {
      const batch = this.indexes
        .of(owner)
        .sql<{ id: number; text: string }>(
          "select id, text from unembedded join entries using (id) order by id desc limit ?",
        )
        .all(BATCH);
      if (batch.length === 0) return;
      const asked = this.indexes.of(owner);
      const vectors = await embedder.embed(
        batch.map(({ text }) => text),
        this.signal,
      );
      // An index that was dropped meanwhile must not come back for this, nor a model that was replaced.
      if (!asked.isLive || embedder !== this.current()) return;
      this.adopt(embedder, asked, vectors[0]?.length);
      asked.write(() => {
        for (const [place, vector] of vectors.entries()) {
          const id = batch[place]?.id;
          if (asked.sql("delete from unembedded where id = ?").run(id).changes === 0) continue;
          asked.sql("replace into signs values (?, ?)").run(id, signsOf(vector));
          asked.sql("replace into vectors values (?, ?)").run(id, bytesOf(vector));
        }
      });
    }
  }
}
