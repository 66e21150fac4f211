import type { Generated, Selectable } from "kysely";
import type { ApprovalTables } from "./migrations/approvals.ts";
import type { DelegationTables } from "./migrations/delegation.ts";
import type { ForgetTables } from "./migrations/forget.ts";
import type { GateTables } from "./migrations/gate.ts";
import type { MemoryTables } from "./migrations/memory.ts";
import type { PlaybookTables } from "./migrations/playbook.ts";
import type { ProposalTables } from "./migrations/proposals.ts";
import type { ScheduleTables } from "./migrations/schedule.ts";
import type { ServerTables } from "./migrations/server.ts";
import type { SkillTables } from "./migrations/skill.ts";
import type { SshTables } from "./migrations/ssh.ts";
import type { TrialTables } from "./migrations/trial.ts";
import type { UpkeepTables } from "./migrations/upkeep.ts";

// Times are milliseconds since 1970. Every row that holds a person's data names its space.

type Flag = 0 | 1;
type Json = string;

/** Maps what a platform knows to a space, and says whether it is let in. */
interface AccountsTable {
  /** Such as `telegram:1001`, `telegram:group:-100` or `slack:organisation:T01`. */
  id: string;
  kind: "person" | "group" | "organisation";
  space: string;
  /** As the platform reports it. */
  time_zone: string | null;
  chosen_zone: string | null;
  name: string;
  role: "stranger" | "member" | "owner" | "revoked";
  /** The organisation as whose member a stranger was last let in. */
  admitted_by: string | null;
  pairing_code: string | null;
  code_expires_at: number | null;
}

interface ConversationsTable {
  id: string;
  space: string;
  channel: string;
  /** The person or group whose chat it is. */
  account: string;
  address: Json;
  is_group: Flag;
  active_at: number;
  /** The prompt holds only the messages after this one. */
  context_from: Generated<number>;
  /** When the platform last delivered an event here. */
  heard_at: Generated<number>;
  /** The review's cursor, and the number of people's messages past it. */
  reviewed_to: Generated<number>;
  unreviewed: Generated<number>;
  review_asked: Generated<Flag>;
  review_failures: Generated<number>;
  review_retry_at: Generated<number>;
}

interface InboxTable {
  id: Generated<number>;
  space: string;
  conversation: string;
  channel: string;
  event: string;
  account: string;
  /** Null once the work is done. */
  content: Json | null;
  received_at: number;
}

interface RunsTable {
  id: string;
  space: string;
  conversation: string;
  account: string;
  started_at: number;
  ended_at: number | null;
  /** The last tool call that began an effect which must not happen twice. */
  effect_key: string | null;
  failures: Generated<number>;
  retry_at: Generated<number>;
  /** The person has heard that the model is not answering. */
  delay_told: Generated<Flag>;
  /** The platform message that previews the reply. */
  preview: string | null;
}

interface MessagesTable {
  id: Generated<number>;
  space: string;
  conversation: string;
  run: string | null;
  /** A notice is written by Mull's code, such as a note or an undo. */
  role: "user" | "assistant" | "tool" | "notice";
  author: string | null;
  text: string;
  details: Json;
  at: number;
}

interface OutboxTable {
  id: Generated<number>;
  key: string;
  space: string;
  conversation: string;
  channel: string;
  body: Json;
  /** What the message is about, such as a change, so that an answer to it can be understood. */
  subject: string | null;
  state: "pending" | "sent" | "failed";
  needs_no_access: Generated<Flag>;
  /** The platform's ids of the parts sent so far. */
  sent_ids: Generated<Json>;
  failures: Generated<number>;
  retry_at: Generated<number>;
  error: string | null;
  created_at: number;
}

interface OutboxFilesTable {
  id: Generated<number>;
  space: string;
  message: number;
  name: string;
  bytes: Buffer;
  voice: Flag;
}

interface ChangesTable {
  id: string;
  space: string;
  number: number;
  origin: string;
  run: string;
  summary: string;
  remark: string;
  evidence: Json;
  touched: Json;
  state: "kept" | "undone";
  created_at: number;
  updated_at: number;
}

/** One row for each commit of a change. The row, not the commit, decides what landed. */
interface LandingsTable {
  id: Generated<number>;
  key: string;
  space: string;
  change: string;
  kind: "make" | "undo" | "redo";
  /** Git and the files have caught up with this row. */
  settled: Flag;
}

interface UsageTable {
  space: string;
  run: string;
  purpose: string;
  model: string;
  input_tokens: number;
  cached_tokens: number;
  output_tokens: number;
  at: number;
}

interface LinkOffersTable {
  code: string;
  space: string;
  conversation: string;
  joining_conversation: string | null;
  expires_at: number;
}

export interface Tables
  extends ApprovalTables,
    SkillTables,
    ScheduleTables,
    MemoryTables,
    ProposalTables,
    GateTables,
    TrialTables,
    UpkeepTables,
    ForgetTables,
    ServerTables,
    DelegationTables,
    PlaybookTables,
    SshTables {
  format: { version: number };
  accounts: AccountsTable;
  conversations: ConversationsTable;
  inbox: InboxTable;
  runs: RunsTable;
  messages: MessagesTable;
  outbox: OutboxTable;
  outbox_files: OutboxFilesTable;
  changes: ChangesTable;
  landings: LandingsTable;
  usage: UsageTable;
  link_offers: LinkOffersTable;
}

export type Row<Table extends keyof Tables> = Selectable<Tables[Table]>;

/** Their rows belong to a conversation, and follow it into another space. */
export const CONVERSATION_TABLES = [
  "inbox",
  "runs",
  "messages",
  "outbox",
  "web_messages",
  "link_offers",
  "approvals",
  "delegations",
  "proposals",
  "jobs",
  "job_runs",
  "job_calls",
  "playbook_runs",
  "playbook_journal",
] as const;
