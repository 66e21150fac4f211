import type { Kysely } from "kysely";
import { UserError } from "../base/errors.ts";
import { recordAccess } from "./migrations/access.ts";
import { createApprovals } from "./migrations/approvals.ts";
import { createCore } from "./migrations/core.ts";
import { createDelegationTables } from "./migrations/delegation.ts";
import { createForgetTables } from "./migrations/forget.ts";
import { createGateTables } from "./migrations/gate.ts";
import { createLinks } from "./migrations/links.ts";
import { createMemoryTables } from "./migrations/memory.ts";
import { createPlaybookTables } from "./migrations/playbook.ts";
import { createProposalTables } from "./migrations/proposals.ts";
import { markToolResults } from "./migrations/results.ts";
import { createScheduleTables } from "./migrations/schedule.ts";
import { createServerTables } from "./migrations/server.ts";
import { createSkillTables } from "./migrations/skill.ts";
import { createSshTables } from "./migrations/ssh.ts";
import { createTrialTables } from "./migrations/trial.ts";
import { createUpkeepTables } from "./migrations/upkeep.ts";
import type { Tables } from "./schema.ts";

/** The stored format's version is the number of these that have run. A released one never changes. */
const migrations: ((db: Kysely<Tables>) => Promise<void>)[] = [
  createCore,
  createLinks,
  createApprovals,
  createSkillTables,
  createScheduleTables,
  createMemoryTables,
  createProposalTables,
  createGateTables,
  createTrialTables,
  createUpkeepTables,
  createForgetTables,
  createServerTables,
  createDelegationTables,
  createPlaybookTables,
  createSshTables,
  markToolResults,
  recordAccess,
];

/** Runs inside one transaction, so a home is never left between two versions. */
export async function migrate(db: Kysely<Tables>): Promise<void> {
  await db.schema.createTable("format").ifNotExists().addColumn("version", "integer").execute();
  const { version } = (await db.selectFrom("format").select("version").executeTakeFirst()) ?? { version: 0 };
  if (version === migrations.length) return;
  if (version > migrations.length) {
    throw new UserError(
      `This home was written by a newer Mull (format ${version}; this one reads up to ${migrations.length}). Upgrade Mull.`,
    );
  }
  for (const migration of migrations.slice(version)) await migration(db);
  await db.deleteFrom("format").execute();
  await db.insertInto("format").values({ version: migrations.length }).execute();
}
