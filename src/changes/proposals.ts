import type { Row, Tables } from "../store/schema.ts";
import type { Db } from "../store/store.ts";
import type { FileChange, FileVersion } from "../workspace/file.ts";
import type { Change } from "./changes.ts";

/** A draft that a gate held. It has no number until it is kept. */
export interface Proposal
  extends Pick<Change, "id" | "space" | "origin" | "run" | "summary" | "remark" | "evidence" | "createdAt"> {
  key: string;
  decidedAt?: number;
  conversation: string;
  reason: string;
  files: FileChange[];
  state: Tables["proposals"]["state"];
}

type StoredVersion = { base64: string; executable: boolean } | undefined;
type StoredFile = { path: string; before: StoredVersion; after: StoredVersion };

function packed(file: FileVersion | undefined): StoredVersion {
  return file && { base64: file.bytes.toString("base64"), executable: file.executable };
}

function unpacked(file: StoredVersion): FileVersion | undefined {
  return file && { bytes: Buffer.from(file.base64, "base64"), executable: file.executable };
}

function toProposal({ created_at, decided_at, ...row }: Row<"proposals">): Proposal {
  const files: StoredFile[] = JSON.parse(row.files);
  return {
    ...row,
    origin: row.origin as Proposal["origin"],
    evidence: JSON.parse(row.evidence),
    files: files.map(({ path, before, after }) => ({
      path,
      before: unpacked(before),
      after: unpacked(after),
    })),
    createdAt: created_at,
    decidedAt: decided_at ?? undefined,
  };
}

/** Resolves with false if one with this key exists. */
export async function addProposal(
  db: Db,
  { createdAt, evidence, files, ...fields }: Proposal,
): Promise<boolean> {
  const stored = files.map(({ path, before, after }) => ({
    path,
    before: packed(before),
    after: packed(after),
  }));
  const added = await db
    .insertInto("proposals")
    .values({
      ...fields,
      created_at: createdAt,
      evidence: JSON.stringify(evidence),
      files: JSON.stringify(stored),
    })
    .onConflict((conflict) => conflict.column("key").doNothing())
    .returning("id")
    .executeTakeFirst();
  return added !== undefined;
}

/** Newest first. */
export async function findProposals(
  db: Db,
  space: string,
  filter: Partial<Pick<Proposal, "id" | "state" | "run">>,
  limit = 200,
): Promise<Proposal[]> {
  const rows = await db
    .selectFrom("proposals")
    .selectAll()
    .where((eb) => eb.and({ space, ...filter }))
    .orderBy("created_at", "desc")
    .limit(limit)
    .execute();
  return rows.map(toProposal);
}

/** Resolves with false if it was no longer pending. Only a discarded one keeps its files, against relearning. */
export async function closeProposal(db: Db, id: string, state: "kept" | "discarded"): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable("proposals")
    .set({ state, decided_at: Date.now(), files: state === "kept" ? "[]" : undefined })
    .where((eb) => eb.and({ id, state: "pending" }))
    .executeTakeFirst();
  return numUpdatedRows > 0n;
}

export async function expireProposals(db: Db, createdBefore: number): Promise<void> {
  await db
    .updateTable("proposals")
    .set({ state: "expired", files: "[]" })
    .where("state", "=", "pending")
    .where("created_at", "<", createdBefore)
    .execute();
}
