import { newId } from "../base/id.ts";
import type { Settings } from "../base/settings.ts";
import { summaryOf } from "../changes/changes.ts";
import type { Held } from "../changes/gate.ts";
import type { NewLanding } from "../changes/ledger.ts";
import type { LandingOutcome } from "../changes/outcome.ts";
import { addProposal, type Proposal } from "../changes/proposals.ts";
import { preference } from "../store/preferences.ts";
import type { Db, Tx } from "../store/store.ts";
import { literal, oneLine } from "../text/strings.ts";
import type { Conversation } from "./conversations.ts";
import type { Uses } from "./core.ts";
import type { Reply } from "./feature.ts";
import { addMessage } from "./messages.ts";
import { withPatch } from "./patch.ts";
import { isNight } from "./quiet-hours.ts";

/** From the loosest to the strictest. */
export const EVOLUTION_MODES = ["auto", "propose", "off"] as const;
export type EvolutionMode = (typeof EVOLUTION_MODES)[number];

/** The stricter of the operator's setting and the space's own choice. */
export async function evolutionModeOf(db: Db, settings: Settings, space: string): Promise<EvolutionMode> {
  const chosen = await preference(db, space, "evolution");
  return EVOLUTION_MODES.findLast((mode) => mode === chosen || mode === settings.MULL_EVOLUTION) ?? "auto";
}

export interface Submission extends Omit<NewLanding, "space" | "conversation"> {
  /** Runs in the transaction that records the change or the proposal. */
  alongside?(tx: Tx): Promise<void>;
}

export type Submitted = Exclude<LandingOutcome, Held> | { kind: "proposed"; reason: string };

/** Lands a model's draft or, if a gate holds it, shows it to the person as a proposal. */
export async function landOrPropose(
  core: Uses<"settings" | "store" | "ledger" | "outbox">,
  conversation: Conversation,
  { alongside, record, ...landing }: Submission,
): Promise<Submitted> {
  const place = { space: conversation.space, conversation: conversation.id };
  const outcome = await core.ledger.land({
    ...landing,
    ...place,
    record: async (tx, ...landed) => {
      await alongside?.(tx);
      await record?.(tx, ...landed);
    },
  });
  if (outcome.kind !== "held") return outcome;
  const { reason, files } = outcome;
  const { key, origin, run, summary = summaryOf(files), remark = "", evidence = [] } = landing;
  const proposal: Proposal = {
    ...{ ...place, key, origin, run, summary, remark, evidence },
    ...{ id: newId(), reason, files, state: "pending", createdAt: Date.now() },
  };
  const message = await proposalMessage(proposal);
  const silent = origin !== "chat" && (await isNight(core.store.db, core.settings, conversation));
  await core.store.write(async (tx) => {
    if (!(await addProposal(tx.db, proposal))) return;
    await alongside?.(tx);
    if (origin !== "chat")
      await addMessage(tx.db, conversation, { role: "notice", text: headline(proposal) });
    await core.outbox.enqueue(tx, conversation, { ...message, silent });
  });
  return { kind: "proposed", reason };
}

/** The person has heard of it. */
export function isTold({ kind }: Submitted): boolean {
  return kind === "landed" || kind === "proposed";
}

function headline({ summary, files }: Proposal): string {
  return `Proposed, not yet saved: ${literal(summary || oneLine(files.map(({ path }) => path).join(", "), 200))}`;
}

export async function proposalMessage(proposal: Proposal): Promise<Reply> {
  const { id, reason, remark, evidence, files } = proposal;
  const quotes = evidence.slice(0, 3).map((quote) => `Because of: “${oneLine(quote, 200)}”`);
  const text = [headline(proposal), ...[reason, remark, ...quotes].filter(Boolean).map(literal)].join("\n");
  return {
    ...(await withPatch(text, files, "proposal.diff")),
    buttons: [
      { label: "Keep", data: `keep:${id}` },
      { label: "Discard", data: `discard:${id}` },
    ],
  };
}
