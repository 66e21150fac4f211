import { DAY, localDate } from "../../base/time.ts";
import { type Change, findChanges } from "../../changes/changes.ts";
import { findProposals, type Proposal } from "../../changes/proposals.ts";
import { titleOf } from "../../chat/change-lines.ts";
import type { Uses } from "../../chat/core.ts";
import type { Db } from "../../store/store.ts";
import { literal, oneLine } from "../../text/strings.ts";
import type { FileChange } from "../../workspace/file.ts";
import { verbOf } from "../notes.ts";
import { publishedBy } from "./publish.ts";

const COST_DAYS = 30;

/** `tokens` is what its run spent in the background, so a save in a chat has none. */
export type HistoryEntry = { at: number; tokens: number } & ({ change: Change } | { proposal: Proposal });

export interface History {
  /** Newest first. A proposal that was kept is there as its change. */
  entries: HistoryEntry[];
  counts: { kept: number; undone: number; proposed: number };
  /** What learning spent in the last 30 days, also on reviews that changed nothing. */
  tokens: number;
}

export async function historyOf(db: Db, space: string, limit = 20): Promise<History> {
  const changes = await findChanges(db, space, {}, limit);
  const proposals = (await findProposals(db, space, {}, 2 * limit)).filter(({ state }) => state !== "kept");
  const spending = db
    .selectFrom("usage")
    .select(({ fn, eb, ref }) => fn.sum(eb("input_tokens", "+", ref("output_tokens"))).as("tokens"))
    .where("space", "=", space)
    .where("purpose", "not in", ["chat", "task"]);
  const runs = [...changes, ...proposals].map(({ run }) => run);
  const byRun = await spending
    .select("run")
    .where("run", "in", ["", ...runs])
    .groupBy("run")
    .execute();
  const about = ({ run, createdAt }: Change | Proposal): { at: number; tokens: number } => ({
    at: createdAt,
    tokens: Number(byRun.find((row) => row.run === run)?.tokens ?? 0),
  });
  const count = async (
    table: "changes" | "proposals",
    state: "kept" | "undone" | "pending",
  ): Promise<number> => {
    const query = db.selectFrom(table).select(({ fn }) => fn.countAll().as("count"));
    return Number(
      (await query.where("space", "=", space).where("state", "=", state).executeTakeFirst())?.count,
    );
  };
  const entries = [
    ...changes.map((change) => ({ ...about(change), change })),
    ...proposals.map((proposal) => ({ ...about(proposal), proposal })),
  ];
  const recent = await spending.where("at", ">=", Date.now() - COST_DAYS * DAY).executeTakeFirst();
  return {
    entries: entries.sort((a, b) => b.at - a.at).slice(0, limit),
    counts: {
      kept: await count("changes", "kept"),
      undone: await count("changes", "undone"),
      proposed: await count("proposals", "pending"),
    },
    tokens: Number(recent?.tokens ?? 0),
  };
}

/** What a change did, in the space or in the workspace. */
export async function filesOf(
  { store, ledger }: Uses<"store" | "ledger">,
  change: Change,
): Promise<FileChange[]> {
  return [...(await ledger.diff(change)), ...(await publishedBy(store.db, change))];
}

export function describeHistory({ entries, counts, tokens }: History, zone: string | undefined): string {
  const cost = `Learning used ${tokens} tokens in the last ${COST_DAYS} days.`;
  if (entries.length === 0) return `No changes yet.${tokens > 0 ? ` ${cost}` : ""}`;
  const lines = entries.map((entry) => {
    const date = localDate(entry.at, zone);
    const spent = entry.tokens > 0 ? [`${entry.tokens} tokens`] : [];
    if ("change" in entry) {
      const { change } = entry;
      const state = change.state === "undone" ? "undone" : verbOf(change).toLowerCase();
      return [`\\#${change.number}`, date, state, titleOf(change), ...spent].join(" · ");
    }
    const { state, summary, reason } = entry.proposal;
    const title = literal(oneLine(summary || reason, 200));
    return ["Proposed", date, state === "pending" ? "waiting" : state, title, ...spent].join(" · ");
  });
  const totals = `${counts.kept} kept, ${counts.undone} undone, ${counts.proposed} waiting in /proposals. ${cost}`;
  return `${lines.join("\n")}\n\n${totals}\n/diff N shows a change, and /undo N takes it back.`;
}
