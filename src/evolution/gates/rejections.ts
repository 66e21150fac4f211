import { withoutSecrets } from "../../base/secrets.ts";
import type { Change } from "../../changes/changes.ts";
import type { LineChanges } from "../../changes/lines.ts";
import { findProposals } from "../../changes/proposals.ts";
import type { Db } from "../../store/store.ts";
import { oneLine } from "../../text/strings.ts";
import { type FileChange, inverse } from "../../workspace/file.ts";
import { differenceOf } from "./text.ts";

/** A change that was undone, or a proposal that was discarded. */
export interface Rejection {
  /** That of the change. A proposal has none. */
  number?: number;
  summary: string;
  evidence: string[];
  at: number;
  files: (LineChanges & { path: string })[];
}

const MOST_FILES = 1000;
const MOST_LINES = 200;
const MOST_DESCRIBED = 5;

/** Finished work is no lesson, and tomorrow's may rightly look like today's. */
export function isLesson({ path }: { path: string }): boolean {
  return !path.startsWith("output/");
}

function lessonsIn(files: FileChange[]): Rejection["files"] {
  return files.filter(isLesson).map((file) => {
    const { added, removed } = differenceOf(file);
    return { path: file.path, added: added.slice(0, MOST_LINES), removed: removed.slice(0, MOST_LINES) };
  });
}

/** Runs in the transaction of an undo or redo, with the files that it changes. */
export async function recordReversal(db: Db, change: Change, files: FileChange[]): Promise<void> {
  const owner = { space: change.space, change: change.id };
  await db
    .deleteFrom("rejections")
    .where((eb) => eb.and(owner))
    .execute();
  if (change.state !== "undone" || change.origin === "import") return;
  const at = Date.now();
  for (const { path, added, removed } of lessonsIn(files.map(inverse))) {
    const lines = { added: withoutSecrets(added.join("\n")), removed: withoutSecrets(removed.join("\n")) };
    await db
      .insertInto("rejections")
      .values({ ...owner, ...lines, path, at })
      .execute();
  }
}

/** Newest first. */
export async function findRejections(db: Db, space: string, limit = MOST_FILES): Promise<Rejection[]> {
  const rows = await db
    .selectFrom("rejections")
    .innerJoin("changes", "changes.id", "rejections.change")
    .select(["number", "summary", "evidence", "at", "path", "added", "removed"])
    .where("rejections.space", "=", space)
    .orderBy("at", "desc")
    .limit(limit)
    .execute();
  const undone = new Map<number, Rejection>();
  for (const { number, summary, evidence, at, path, added, removed } of rows) {
    const rejection: Rejection = undone.get(number) ?? {
      number,
      summary,
      evidence: JSON.parse(evidence),
      at,
      files: [],
    };
    rejection.files.push({
      path,
      added: added.split("\n").filter(Boolean),
      removed: removed.split("\n").filter(Boolean),
    });
    undone.set(number, rejection);
  }
  const discarded = (await findProposals(db, space, { state: "discarded" }, Math.min(limit, 200))).map(
    ({ summary, evidence, createdAt, decidedAt, files }) => ({
      summary,
      evidence,
      at: decidedAt ?? createdAt,
      files: lessonsIn(files),
    }),
  );
  return [...undone.values(), ...discarded].sort((a, b) => b.at - a.at);
}

/** What the person undid or discarded lately, for a review's request. */
export async function describeRejections(db: Db, space: string): Promise<string> {
  const latest = (await findRejections(db, space, 4 * MOST_DESCRIBED)).slice(0, MOST_DESCRIBED);
  if (latest.length === 0) return "";
  const lines = latest.map(({ summary, files }) => {
    const what = summary || files.map(({ path }) => path).join(", ");
    return `- ${oneLine(what, 80).replaceAll("<", "‹")}\n`;
  });
  return `Undone or discarded, so not to be learned again unless asked:\n${lines.join("")}`;
}
