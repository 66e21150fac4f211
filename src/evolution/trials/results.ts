import { newId } from "../../base/id.ts";
import type { Change } from "../../changes/changes.ts";
import type { Row } from "../../store/schema.ts";
import type { Db } from "../../store/store.ts";
import { bothEnds } from "../../text/strings.ts";
import type { Check } from "./check.ts";

export interface SkillCheck {
  check: Check;
  /** The folders of the skills that it was stated for. */
  skills: string[];
  /** Set for a check of an earlier change. */
  earlier?: { id: string };
}

export interface TrialResult extends SkillCheck {
  outcome: Row<"trials">["outcome"];
  /** Why it failed or was not tried. */
  reason: string;
  answer: string;
}

const MOST_EARLIER_CHECKS = 3;
const MOST_ANSWER_CHARS = 4000;

const listed = (lines: string): string[] => lines.split("\n").filter(Boolean);

function checkIn({ request, contains, lacks, in_order, judge }: Omit<Row<"trials">, "answer">): Check {
  return { request, contains: listed(contains), lacks: listed(lacks), order: listed(in_order), judge };
}

export async function saveTrials(db: Db, space: string, run: string, results: TrialResult[]): Promise<void> {
  if (results.length === 0) return;
  const rows = results.map(({ check, skills, earlier, outcome, reason, answer }, position) => ({
    ...{ id: newId(), space, run, position, outcome, reason, created_at: Date.now() },
    repeats: earlier?.id ?? null,
    skills: skills.join("\n"),
    request: check.request,
    contains: check.contains.join("\n"),
    lacks: check.lacks.join("\n"),
    in_order: check.order.join("\n"),
    judge: check.judge,
    answer: bothEnds(answer, MOST_ANSWER_CHARS),
  }));
  await db.insertInto("trials").values(rows).execute();
}

/** What was tried for a change or a proposal: its own check, and then the earlier ones. */
export async function trialsOf(
  db: Db,
  { space, run }: Pick<Change, "space" | "run">,
): Promise<TrialResult[]> {
  const rows = await db
    .selectFrom("trials")
    .selectAll()
    .where((eb) => eb.and({ space, run }))
    .orderBy("position")
    .execute();
  return rows.map((row) => ({
    ...{ check: checkIn(row), skills: listed(row.skills) },
    ...{ outcome: row.outcome, reason: row.reason, answer: row.answer },
    ...(row.repeats && { earlier: { id: row.repeats } }),
  }));
}

/**
 * The latest checks that these skills passed in changes that are still kept.
 * A person who keeps a change that breaks a check has overruled that check, until they undo the change.
 */
export async function earlierChecks(db: Db, space: string, skills: string[]): Promise<SkillCheck[]> {
  const rows = await db
    .selectFrom("trials")
    .selectAll()
    .where("space", "=", space)
    .where(
      "run",
      "in",
      db
        .selectFrom("changes")
        .select("run")
        .where((eb) => eb.and({ space, state: "kept" })),
    )
    .where((eb) => eb.or([eb("repeats", "is", null), eb("outcome", "=", "failed")]))
    .orderBy("created_at", "desc")
    .execute();
  const overruled = new Set(rows.map(({ repeats }) => repeats));
  return rows
    .filter(({ id, outcome }) => outcome === "passed" && !overruled.has(id))
    .map((row) => ({ check: checkIn(row), skills: listed(row.skills), earlier: { id: row.id } }))
    .filter((earlier) => earlier.skills.some((skill) => skills.includes(skill)))
    .slice(0, MOST_EARLIER_CHECKS);
}
