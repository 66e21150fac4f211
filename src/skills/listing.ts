import { head, oneLine } from "../text/strings.ts";
import { wordsOrCharactersOf } from "../text/words.ts";
import { BUILTIN, type Skill } from "./catalogue.ts";

/** What the model is told of the skills. */
export interface Listing {
  /** Depends on the skills alone, so that it stays in the provider's cache. */
  prefix: string;
  /** Every skill that the model may choose. */
  all: Skill[];
  /** Those that the prefix has no room for. */
  rest: Skill[];
}

export const SEARCH_TOOL = "find_skills";

const HEADING = "Skills. When one fits the task, read its file and follow it.";
const MORE = `There are more. Look for one with ${SEARCH_TOOL}.`;
const RELEVANT = "Skills that may fit:";
/** The prefix's share of the budget when not everything fits. The rest is for the request's best matches. */
const PREFIX_SHARE = 0.6;
const DESCRIPTION_WIDTHS = [1024, 300, 150];
const USUAL_WIDTH = 200;

export function listingOf(skills: Skill[], budget: number): Listing {
  const isBuiltin = ({ path }: Skill): number => Number(path.startsWith(BUILTIN));
  const all = skills.filter(({ isForModel }) => isForModel).sort((a, b) => isBuiltin(b) - isBuiltin(a));
  if (all.length === 0) return { prefix: "", all, rest: [] };
  for (const width of DESCRIPTION_WIDTHS) {
    const lines = linesWithin(all, budget - HEADING.length, width);
    if (lines.length === all.length) return { prefix: [HEADING, ...lines].join("\n"), all, rest: [] };
  }
  const lines = linesWithin(all, budget * PREFIX_SHARE - HEADING.length - MORE.length - 1);
  return { prefix: head([HEADING, ...lines, MORE].join("\n"), budget), all, rest: all.slice(lines.length) };
}

/** The unlisted skills that best match a request, in what the prefix left of the budget. */
export function relevantTo(request: string, { prefix, rest }: Listing, budget: number): string | undefined {
  if (rest.length === 0) return undefined;
  const lines = linesWithin(rank(rest, request), budget - prefix.length - RELEVANT.length);
  return lines.length > 0 ? [RELEVANT, ...lines].join("\n") : undefined;
}

/** A line for each of the first skills, as many as there is room for. */
export function linesWithin(skills: Skill[], room: number, width = USUAL_WIDTH): string[] {
  const lines: string[] = [];
  let used = 0;
  for (const { name, path, description } of skills) {
    const line = `- ${oneLine(name, 64)} (${oneLine(path, 1000)}): ${oneLine(description, width)}`;
    used += line.length + 1;
    if (used > room) break;
    lines.push(line);
  }
  return lines;
}

const NAME_WEIGHT = 3;
const MOST_QUERY_WORDS = 48;
const STOP_WORDS = new Set(
  "a an and are as at be by can do for from how i in is it me my of on or please should that the this to use what when with you".split(
    " ",
  ),
);
const vocabularies = new WeakMap<Skill, Map<string, number>>();

/** The skills that share a word with the query, best first. Rare words and words of the name count most. */
export function rank(skills: Skill[], query: string): Skill[] {
  const words = [...new Set(wordsIn(head(query, 2000)))].slice(0, MOST_QUERY_WORDS);
  const known = skills.map(vocabularyOf);
  const scores = new Map<Skill, number>();
  for (const word of words) {
    const holders = skills.filter((_, index) => known[index]?.has(word));
    const rarity = Math.log(1 + skills.length / holders.length);
    for (const skill of holders)
      scores.set(skill, (scores.get(skill) ?? 0) + rarity * (vocabularyOf(skill).get(word) ?? 0));
  }
  return [...scores].sort(([, a], [, b]) => b - a).map(([skill]) => skill);
}

function vocabularyOf(skill: Skill): Map<string, number> {
  return vocabularies.getOrInsertComputed(skill, () => {
    const weights = new Map(wordsIn(head(skill.description, 2000)).map((word) => [word, 1]));
    for (const word of wordsIn(skill.name)) weights.set(word, NAME_WEIGHT);
    return weights;
  });
}

/** Without accents and common English endings. Scripts that have no spaces are taken a character at a time. */
function wordsIn(text: string): string[] {
  return wordsOrCharactersOf(text)
    .filter((word) => !STOP_WORDS.has(word))
    .map((word) => word.replace(/(?<=\p{L}{3})(ings?|ies|ed|es|e|y|(?<!s)s)$/u, ""));
}
