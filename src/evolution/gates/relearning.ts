import { basename, dirname } from "node:path";
import type { Candidate, Verdict } from "../../changes/gate.ts";
import type { Db } from "../../store/store.ts";
import { oneLine } from "../../text/strings.ts";
import { isNotes, isSkillFile } from "../../workspace/paths.ts";
import { countShared, isRewording, Lines, type Meaning, meaningOf } from "./meaning.ts";
import { ownWords } from "./own-words.ts";
import { findRejections, isLesson, type Rejection } from "./rejections.ts";
import { differenceOf, foldLine } from "./text.ts";

/** A rejected line that a draft adds or removes once more. */
interface Repeat {
  path: string;
  line: string;
  /** The line as the draft has it. A removal has none. */
  again?: { text: string; meaning: Meaning };
}

interface Edits {
  files: { isNewDocument: boolean; size: number; added: Lines }[];
  removed: Map<string, string>;
}

/** A sentence, or a whole message, of the person's. */
type Statement = Meaning & { at: number };

/** Headings and a skill's front matter are the same in lessons that differ. */
const BOILERPLATE =
  /^(?:#+ |---|```|(?:name|description|metadata|mull-stage|mull-pinned|disable-model-invocation):)/;

function statements(lines: string[]): string[] {
  return lines.filter((line) => !BOILERPLATE.test(line));
}

function repeatsOf({ files }: Rejection, edits: Edits): Repeat[] {
  const wasRemoved = new Set(files.flatMap(({ removed }) => removed.map(foldLine)));
  // A line that is there by right, as after /remember, may be moved or edited.
  const isThereAlready = (meaning: Meaning): boolean =>
    [...edits.removed].some(
      ([folded, line]) => !wasRemoved.has(folded) && isRewording(meaning, meaningOf(line)),
    );
  return files.flatMap(({ path, added, removed }) => {
    const lines = statements(added).map((line) => ({ line, meaning: meaningOf(line) }));
    const additions = edits.files.flatMap((file) => {
      const found = lines.flatMap(({ line, meaning }) => {
        const again = file.added.rewordingOf(meaning);
        return again && !isThereAlready(meaning) ? [{ path, line, again }] : [];
      });
      // Two skills may share a step.
      const isOtherDocument = file.isNewDocument && found.length * 2 < Math.min(lines.length, file.size);
      return isOtherDocument ? [] : found;
    });
    const removals = statements(removed)
      .filter((line) => edits.removed.has(foldLine(line)))
      .filter((line) => !edits.files.some((file) => file.added.hasAnyOf(meaningOf(line))));
    return [...additions, ...removals.map((line) => ({ path, line }))];
  });
}

function states(statement: Meaning, { terms, isNegated }: Meaning, eitherWay = false): boolean {
  const isAboutIt = terms.size > 0 && countShared(terms, statement.terms) * 3 >= terms.size * 2;
  return isAboutIt && (eitherWay || statement.isNegated === isNegated);
}

function isAskedFor({ path, line, again }: Repeat, rejection: Rejection, said: Statement[]): boolean {
  const later = said.filter(({ at }) => at > rejection.at);
  const quotes = rejection.evidence.map(meaningOf);
  if (later.some((statement) => quotes.some((quote) => states(statement, quote)))) return true;
  // A skill is named after its task, and asking for the task is not asking for the skill.
  const name = isSkillFile(basename(path)) && meaningOf(basename(dirname(path)));
  if (name && later.some((statement) => statement.terms.has("skill") && states(statement, name))) return true;
  const rejected = meaningOf(line);
  if (!again) return later.some((statement) => states(statement, rejected, true));

  // Of a replacement, it is the new part that the person must have said.
  const replaced = meaningOf(rejection.files.flatMap(({ removed }) => removed).join("\n")).terms;
  const news = [...rejected.terms].filter((term) => !replaced.has(term));
  const asked = news.length > 0 ? { ...rejected, terms: new Set(news) } : rejected;
  if (later.some((statement) => states(statement, asked))) return true;

  // Exchanging a word for one of the person's own makes another fact of the same shape.
  if (countShared(rejected.terms, again.meaning.terms) === rejected.terms.size) return false;
  const exchanged = [...again.meaning.terms].filter(
    (term) => ![rejected, ...quotes].some(({ terms }) => terms.has(term)),
  );
  return said.some(
    (statement) => states(statement, again.meaning) && exchanged.some((term) => statement.terms.has(term)),
  );
}

export async function noRelearning({ files, view, isConfirmed }: Candidate, db: Db): Promise<Verdict> {
  const lessons = files.filter(isLesson);
  if (isConfirmed || lessons.length === 0) return undefined;
  const rejections = await findRejections(db, view.space);
  if (rejections.length === 0) return undefined;
  const edits: Edits = {
    files: lessons.map((file) => {
      const added = statements(differenceOf(file).added);
      return {
        isNewDocument: !file.before && !isNotes(file.path),
        size: added.length,
        added: new Lines(added),
      };
    }),
    removed: new Map(
      lessons.flatMap((file) => differenceOf(file).removed.map((line) => [foldLine(line), line])),
    ),
  };
  let said: Statement[] | undefined;
  for (const rejection of rejections) {
    for (const repeat of repeatsOf(rejection, edits)) {
      said ??= (await ownWords(db, view.space)).flatMap(({ text, at }) =>
        [...new Set([text, ...text.split(/[.!?,;:]\s|[\n。，！？]/, 50)])].map((part) => ({
          ...meaningOf(part),
          at,
        })),
      );
      if (isAskedFor(repeat, rejection, said)) continue;
      const what = `${repeat.again ? "adding" : "removing"} “${oneLine(repeat.line, 100)}”`;
      const { number } = rejection;
      return {
        refuse: `The person ${number ? `undid ${what} (#${number})` : `discarded ${what}`} and has not asked for it since. Leave it out. They can use ${number ? `/redo ${number}` : "/remember"}.`,
      };
    }
  }
  return undefined;
}
