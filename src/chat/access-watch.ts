import { sql } from "kysely";
import type { Db } from "../store/store.ts";
import { type AccessSettings, hasAccess, isNotRevoked } from "./admission.ts";

/** Whom work is for: the person or group whose chat it is, and who asked for it there. */
export interface Holder {
  place: string;
  person?: string;
}

/** Those of these who have no access now. */
export async function withoutAccess<Who extends Holder>(
  db: Db,
  settings: AccessSettings,
  holders: Who[],
): Promise<Who[]> {
  if (holders.length === 0) return [];
  const values = holders.map(({ place, person = place }) => sql`(${place}, ${person})`);
  const { rows } = await sql<Holder>`with asked (place, person) as (values ${sql.join(values)})
    select place, person from asked
    where not (${hasAccess(settings, "asked.place")} and ${isNotRevoked(settings, "asked.person")})`.execute(
    db,
  );
  return holders.filter(({ place, person = place }) =>
    rows.some((row) => row.place === place && row.person === person),
  );
}

/** Cuts off the work in hand of whoever loses access, with one query for all of it. */
export class AccessWatch {
  private readonly watched = new Set<Holder & { lost: AbortController }>();
  private readonly db: Db;
  private readonly settings: AccessSettings;

  constructor(db: Db, settings: AccessSettings) {
    this.db = db;
    this.settings = settings;
  }

  /** Until it is disposed of, its signal fires when the holder has lost access, or with any of `others`. */
  over(holder: Holder, ...others: AbortSignal[]): Disposable & { signal: AbortSignal } {
    const entry = { ...holder, lost: new AbortController() };
    this.watched.add(entry);
    return {
      signal: AbortSignal.any([entry.lost.signal, ...others]),
      [Symbol.dispose]: () => void this.watched.delete(entry),
    };
  }

  /** Called each second, since another process may have revoked someone. */
  async check(): Promise<void> {
    for (const { lost } of await withoutAccess(this.db, this.settings, [...this.watched])) lost.abort();
  }
}
