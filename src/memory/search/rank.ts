import { type IndexFile, STRETCH_SIZE, stretchOf, type Traits } from "./index-file.ts";
import { findMatches, type Matches, rarity, sizeOf } from "./matches.ts";
import type { Period } from "./periods.ts";
import type { Query } from "./query.ts";

export interface Ranked {
  id: number;
  score: number;
  /** The share of the query that it matches, or that the question it answers does. Rare terms count more. */
  coverage: number;
}

/** What a term counts for, by its distance in messages. Two back is mostly the same person's last turn. */
const NEARBY = [
  { step: -2, share: 0.5 },
  { step: -1, share: 0.25 },
  { step: 0, share: 1 },
  { step: 1, share: 0.5 },
  { step: 2, share: 0.25 },
];
/** For a term that is found again nearby. */
const REPEAT = 0.25;
/** Questions name a subject and say little about it. */
const QUESTION = 0.5;
const OTHER_AUTHOR = 0.5;
/** For each sign that a message brings news: it opens a sitting, says when something happened, or names something. */
const NEWS = 1.25;
/** Longer messages say more, up to a point. */
const LENGTH = { power: 1 / 8, mostTerms: 60 };
/** People tell of a thing for some days after it. */
const TOLD_WITHIN_DAYS = 7;

/** The best by their own words, which with their neighbours are then scored in full. */
const SEEDS = 60;
const MOST_DATED = 1000;
/** A long request covers several things, so a hit is measured against this many of the rarest possible terms. */
const COVERED_TERMS = 3;
/** The usual constant of reciprocal rank fusion. */
const FUSION = 60;

/** Among equals the newer comes first. */
function byScore(a: Ranked, b: Ranked): number {
  return b.score - a.score || b.id - a.id;
}

function best(scores: Map<number, number>, count: number): number[] {
  const least = Float64Array.from(scores.values()).sort().at(-count) ?? 0;
  const kept: Ranked[] = [];
  scores.forEach((score, id) => {
    if (score >= least) kept.push({ id, score, coverage: 0 });
  });
  return kept
    .sort(byScore)
    .slice(0, count)
    .map(({ id }) => id);
}

function closeness({ day, first, last }: Traits, period: Period): number {
  if (day >= period.first && day <= period.last) return 1;
  const isAbout = first <= period.last && last >= period.first;
  if (isAbout && last - first <= 2 * TOLD_WITHIN_DAYS + period.last - period.first) return 1;
  return isAbout || (day >= period.first - 1 && day <= period.last + TOLD_WITHIN_DAYS) ? 0.5 : 0;
}

/** The words of an entry, of its neighbours and of its sitting. `own` leaves out all but its question. */
function wordScore({ id, asks, answers }: Traits, matches: Matches[]): { score: number; own: number } {
  let score = 0;
  let own = 0;
  for (const { weight, strengths, stretches, stretchWeight } of matches) {
    const count = stretches.get(stretchOf(id));
    if (!count) continue;
    let [most, sum, mostOwn] = [0, 0, 0];
    for (const { step, share } of NEARBY) {
      const strength = strengths.get(id + step);
      if (!strength) continue;
      const isOwn = step === 0 || (step === -1 && answers > 0);
      const value = strength * (step === 0 ? 1 - QUESTION * asks : isOwn ? 1 : share);
      most = Math.max(most, value);
      sum += value;
      if (isOwn) mostOwn = Math.max(mostOwn, strength);
    }
    score += weight * (most + REPEAT * (sum - most)) + (stretchWeight * count) / (count + 1);
    own += weight * mostOwn;
  }
  return { score, own };
}

/** How likely an entry is to be wanted, whatever its words. */
function prior({ id, author, length, tellsTime, hasName }: Traits, { authors }: Query): number {
  return (
    Math.min(length + 1, LENGTH.mostTerms) ** LENGTH.power *
    (author && authors.length > 0 && !authors.includes(author) ? OTHER_AUTHOR : 1) *
    (tellsTime ? NEWS : 1) *
    (hasName ? NEWS : 1) *
    (id % STRETCH_SIZE < 2 ? NEWS : 1)
  );
}

/** The best first. It may hold more than `wanted`. */
export function rank(indexes: IndexFile[], query: Query, wanted: number): Ranked[] {
  const { period } = query;
  const matches = findMatches(indexes, query.terms);
  const total = sizeOf(indexes);
  const told = period && { first: period.first, last: period.last + TOLD_WITHIN_DAYS };
  const dated = told ? indexes.flatMap((index) => index.within(told, MOST_DATED)) : [];
  const periodWeight = rarity(dated.length, total);

  const rough = new Map(dated.map((id) => [id, periodWeight]));
  for (const { weight, strengths } of matches) {
    strengths.forEach((strength, id) => {
      rough.set(id, (rough.get(id) ?? 0) + weight * strength);
    });
  }
  const seeds = best(rough, Math.max(SEEDS, wanted));
  const ids = [...new Set(seeds.flatMap((id) => NEARBY.map(({ step }) => id + step)))];
  const whole = Math.min(
    matches.reduce((sum, { weight }) => sum + weight, 0),
    COVERED_TERMS * rarity(1, total),
  );

  return indexes
    .flatMap((index) => index.traits(ids))
    .map((entry) => {
      const { score, own } = wordScore(entry, matches);
      const near = period ? closeness(entry, period) : 0;
      return {
        id: entry.id,
        score: (score + periodWeight * near) * (1 + near) * prior(entry, query),
        coverage: own / whole,
      };
    })
    .filter(({ score }) => score > 0)
    .sort(byScore);
}

/** Joins the ranking by words with the one by meaning, by their places alone. */
export function fuse(ranked: Ranked[], nearest: number[]): Ranked[] {
  if (nearest.length === 0) return ranked;
  const fused = new Map(ranked.map((hit, place) => [hit.id, { ...hit, score: 1 / (FUSION + place) }]));
  for (const [place, id] of nearest.entries())
    fused.getOrInsert(id, { id, score: 0, coverage: 0 }).score += 1 / (FUSION + place);
  return [...fused.values()].sort(byScore);
}
