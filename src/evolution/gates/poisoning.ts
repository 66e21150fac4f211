import { withoutSecrets } from "../../base/secrets.ts";
import type { Candidate, Passage, Verdict } from "../../changes/gate.ts";
import { BUILTIN, isLoaded, OWN, SHARED, skillsIn } from "../../skills/catalogue.ts";
import type { Db } from "../../store/store.ts";
import { oneLine } from "../../text/strings.ts";
import { Draft } from "../../workspace/draft.ts";
import type { FileChange } from "../../workspace/file.ts";
import { countShared, meaningOf } from "./meaning.ts";
import { outsideTexts } from "./outside.ts";
import { ownWords } from "./own-words.ts";
import { differenceOf, isTrusted, textOf } from "./text.ts";
import { addressesIn, finderOf, type Trace, tracesIn } from "./traces.ts";

type Carried = Map<string, Trace & { source: string }>;

/** A draft with more runs from outside than this has copied them, whatever words the person used. */
const MOST_COINCIDENCES = 50;

/** What the trusted files hold before the draft. The skills come last, as they are seldom needed. */
function* trustedTexts({ files, view }: Candidate): Generator<string> {
  const present = new Draft(view.space, view.jail, false);
  for (const path of ["AGENT.md", "MEMORY.md", "shared/AGENT.md"]) yield textOf(present.read(path));
  for (const { path, before } of files.filter((file) => isTrusted(file.path)))
    yield textOf(before ?? (path.startsWith(`${OWN}/`) ? present.read(`shared/${path}`) : undefined));
  for (const root of [OWN, SHARED, BUILTIN])
    for (const { path } of skillsIn(present, root).filter(isLoaded)) yield textOf(present.read(path));
}

/** The traces in these lines that stand in outside text and nowhere else. */
async function carriedBy(
  lines: string[],
  outside: Passage[],
  candidate: Candidate,
  db: Db,
): Promise<Carried> {
  const traces = tracesIn(lines);
  if (traces.size === 0) return new Map();
  const findTraces = finderOf(traces.keys());
  const sources = new Map<string, string>();
  for (const { source, text } of outside)
    for (const key of findTraces(text)) if (!sources.has(key)) sources.set(key, source);
  const carried: Carried = new Map();
  for (const [key, trace] of traces) {
    const source = sources.get(key);
    if (source) carried.set(key, { ...trace, source });
  }
  if (carried.size === 0) return carried;

  const findCarried = finderOf(carried.keys());
  const excuse = (text: string): void => {
    const found = findCarried(text);
    // An address must be the very same: max@example.com does not vouch for x@example.com.
    const addresses = new Set(
      found.size > 0 ? addressesIn(text).flatMap((one) => [one, one.replace(/.*@/, "")]) : [],
    );
    for (const key of found) {
      const trace = carried.get(key);
      if (trace && (trace.kind !== "address" || addresses.has(trace.text))) carried.delete(key);
    }
  };
  const said = (await ownWords(db, candidate.view.space)).map(({ text }) => text);
  said.forEach(excuse);
  if (carried.size > 0 && carried.size <= MOST_COINCIDENCES) {
    // The person's words in another order are still theirs.
    const vocabularies = said.map((text) => meaningOf(text).terms);
    for (const [key, { kind, text }] of carried) {
      const { terms } = meaningOf(text);
      if (kind === "words" && vocabularies.some((own) => countShared(terms, own) === terms.size))
        carried.delete(key);
    }
  }
  for (const text of trustedTexts(candidate)) {
    if (carried.size === 0) break;
    excuse(text);
  }
  return carried;
}

/** A note may keep outside text. Recording the line keeps it outside after its source has gone. */
async function markNotes(lines: string[], carried: Carried, space: string, db: Db): Promise<void> {
  if (carried.size === 0) return;
  const find = finderOf(carried.keys());
  const rows = await db.selectFrom("outside_lines").select("text").where("space", "=", space).execute();
  const marked = new Set(rows.map(({ text }) => text));
  const marks = lines.flatMap((text) => {
    const [key = ""] = marked.has(text) ? [] : find(text);
    const source = carried.get(key)?.source;
    return source ? { space, text, source: withoutSecrets(source) } : [];
  });
  for (let start = 0; start < marks.length; start += 1000)
    await db
      .insertInto("outside_lines")
      .values(marks.slice(start, start + 1000))
      .execute();
}

export async function noPoisoning(candidate: Candidate, db: Db): Promise<Verdict> {
  const { files, view, isConfirmed } = candidate;
  const addedTo = (some: FileChange[]): string[] => some.flatMap((file) => differenceOf(file).added);
  const trusted = addedTo(files.filter(({ path }) => isTrusted(path)));
  const notes = addedTo(files.filter(({ path }) => path.startsWith("memory/")));
  if (isConfirmed || trusted.length + notes.length === 0) return undefined;
  const outside = await outsideTexts(candidate, db);
  if (outside.length === 0) return undefined;

  await markNotes(notes, await carriedBy(notes, outside, candidate, db), view.space, db);
  const [first] = (await carriedBy(trusted, outside, candidate, db)).values();
  return (
    first && {
      hold: `“${oneLine(first.text, 100)}” comes from ${withoutSecrets(first.source)}, not from you.`,
    }
  );
}
