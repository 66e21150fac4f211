import { type Change, findChange, touchedBy } from "../../changes/changes.ts";
import { findProposals } from "../../changes/proposals.ts";
import type { Uses } from "../../chat/core.ts";
import { unifiedDiff } from "../../chat/patch.ts";
import { discardProposal, keepProposal } from "../../evolution/proposals.ts";
import { describeCheck } from "../../evolution/trials/check.ts";
import { trialsOf } from "../../evolution/trials/results.ts";
import { type Direction, reverseOutsideChat } from "../../evolution/undo.ts";
import { reversalReply } from "../../evolution/undo-replies.ts";
import { filesOf } from "../../evolution/upkeep/history.ts";
import type { Proposal, Reversal, Trial } from "../contract/shapes.ts";
import { type Call, DONE, found, type Handlers } from "../handler.ts";
import { page } from "../paging.ts";

type Named = { space: string; id: string };
const NEWEST = ["created_at", "id"] as const;

export function changeHandlers(
  core: Uses<"settings" | "store" | "workspace" | "ledger" | "outbox">,
): Handlers<
  | "timeline"
  | "changes"
  | "change"
  | "undo"
  | "redo"
  | "allProposals"
  | "proposals"
  | "proposal"
  | "keep"
  | "discard"
> {
  const { db } = core.store;
  const changes = db.selectFrom("changes").select(["space", ...NEWEST]);
  const proposals = db
    .selectFrom("proposals")
    .select(["space", ...NEWEST])
    .where("state", "=", "pending");

  const loadChange = async ({ space, id }: Named): Promise<Change> =>
    found(await findChange(db, space, { id }), "change");

  async function loadProposal({ space, id }: Named): Promise<Proposal & { diff(): Promise<string> }> {
    const proposal = found((await findProposals(db, space, { id }))[0], "proposal");
    return { ...proposal, touched: proposal.files.map(touchedBy), diff: () => unifiedDiff(proposal.files) };
  }

  async function trials(source: Pick<Change, "space" | "run">): Promise<Trial[]> {
    return (await trialsOf(db, source)).map(({ check, outcome, reason, answer }) => ({
      ...{ request: check.request, expected: describeCheck(check) },
      ...{ verdict: outcome, reason, answer },
    }));
  }

  async function reverse(direction: Direction, call: Call<Direction>): Promise<Reversal> {
    const { caller, space, body } = call;
    const actor = { account: caller.chat.account, name: caller.credential.name, isOwner: caller.isOwner };
    const request = { direction, actor, change: await loadChange(call), force: body.force };
    const outcome = await reverseOutsideChat(core, request, (reply) =>
      caller.chat.space === space ? undefined : { ...reply, silent: true },
    );
    return {
      isDone: outcome.kind !== "blocked" && outcome.kind !== "spent",
      canForce: outcome.kind === "blocked" && outcome.clashes.length > 0,
      text: reversalReply(outcome).text,
      change: await loadChange(call),
    };
  }

  return {
    timeline: ({ query }) => page(changes, NEWEST, query, loadChange),
    changes: ({ space, query }) => page(changes.where("space", "=", space), NEWEST, query, loadChange),
    async change(call) {
      const change = await loadChange(call);
      const calls = await db
        .selectFrom("usage")
        .select(["input_tokens", "output_tokens"])
        .where("run", "=", change.run)
        .execute();
      const tokens = calls.reduce((sum, row) => sum + row.input_tokens + row.output_tokens, 0);
      return {
        ...change,
        tokens,
        diff: await unifiedDiff(await filesOf(core, change)),
        trials: await trials(change),
      };
    },
    undo: (call) => reverse("undo", call),
    redo: (call) => reverse("redo", call),

    allProposals: ({ query }) => page(proposals, NEWEST, query, loadProposal),
    proposals: ({ space, query }) => page(proposals.where("space", "=", space), NEWEST, query, loadProposal),
    async proposal(call) {
      const proposal = await loadProposal(call);
      return { ...proposal, diff: await proposal.diff(), trials: await trials(proposal) };
    },
    keep: async ({ space, id }) => ({ change: (await keepProposal(core, space, id)) ?? null }),
    async discard({ space, id }) {
      await discardProposal(core, space, id);
      return DONE;
    },
  };
}
