import * as z from "zod";
import { defineTool, failure, type Tool } from "../agent/tool.ts";
import { assertFinished, runInBackground, Unfinished } from "../background/run.ts";
import { localDate } from "../base/time.ts";
import type { NewLanding } from "../changes/ledger.ts";
import { timeZoneOf } from "../chat/accounts.ts";
import type { Conversation } from "../chat/conversations.ts";
import { isTold, landOrPropose, type Submitted } from "../chat/propose.ts";
import { createScope } from "../chat/start-run.ts";
import { oneLine } from "../text/strings.ts";
import { advanceCursor } from "./cursors.ts";
import { quotesAreOwnWords, sourceOf } from "./evidence.ts";
import { describeRejections } from "./gates/rejections.ts";
import { announce } from "./notes.ts";
import { REVIEW_PROMPT } from "./review-prompt.ts";
import type { Stretch } from "./stretch.ts";
import { checkSchema } from "./trials/check.ts";
import type { TrialParts } from "./trials/replay.ts";
import { saveTrials } from "./trials/results.ts";
import { Trial } from "./trials/trial.ts";

export interface ReviewParts extends TrialParts {
  /** Tools that only some chats' reviews get. */
  moreTools(conversation: Conversation, transcript: string): Promise<Tool[]>;
}

/**
 * Reviews one stretch on a draft, and resolves with whether a change landed or was proposed.
 * The cursor moves with either, or after silence. If this throws, nothing has changed.
 */
export async function review(
  parts: ReviewParts,
  conversation: Conversation,
  stretch: Stretch,
  signal: AbortSignal,
): Promise<boolean> {
  const { store, settings, reviewer } = parts;
  const scope = createScope(parts, { kind: "review", conversation, signal });
  const { id, space, draft, outside } = scope;
  let submitted: Submitted = { kind: "unchanged" };
  const trial = new Trial(parts, conversation, scope);

  const conclude = defineTool({
    name: "conclude",
    description:
      "Land your edits. `summary`: one short sentence in the person's language on what is now different. `evidence`: exact quotes from the person that show why. `check`, if you changed a skill: the `request` that went wrong, with the data it needs, is replayed. List phrases that a right answer `contains`, `lacks` or has in `order`; use `judge` only for a requirement that phrases cannot test.",
    parameters: z.object({
      summary: z.string().trim().min(1),
      evidence: z.array(z.string()),
      check: checkSchema.optional(),
    }),
    effects: {},
    endsRun: true,
    run: async ({ summary, evidence, check }, { key }) => {
      const landing = {
        ...({ origin: "review", space, conversation: conversation.id, run: id, key, outside } as const),
        files: draft.changes,
        summary: oneLine(summary, 300),
        evidence: evidence.slice(0, 10).map((quote) => oneLine(quote, 500)),
        gates: [quotesAreOwnWords(evidence, stretch)],
      } satisfies NewLanding;
      const tried = await trial.run(landing, check);
      const outcome =
        tried.kind !== "tried"
          ? tried
          : await landOrPropose(parts, conversation, {
              ...landing,
              remark: tried.remark,
              gates: [...landing.gates, () => (tried.hold ? { hold: tried.hold } : undefined)],
              alongside: async ({ db }) => {
                await advanceCursor(db, conversation.id, stretch);
                await saveTrials(db, space, id, tried.results);
              },
              record: (tx, change, files) =>
                announce(
                  parts,
                  tx,
                  conversation,
                  change,
                  files,
                  (quote) => sourceOf(quote, stretch)?.speaker,
                ),
            });
      if (outcome.kind === "refused") return failure(outcome.reason, outcome.source);
      if (outcome.kind === "clashed") {
        draft.clear();
        return failure(`${outcome.reason} Your edits were dropped; make them again if they still apply.`);
      }
      submitted = outcome;
      return "Done.";
    },
  });

  const today = localDate(Date.now(), await timeZoneOf(store.db, settings, conversation));
  const tools = [...reviewer.tools, ...(await parts.moreTools(conversation, stretch.transcript)), conclude];
  const outcome = await runInBackground(parts, {
    assistant: { ...reviewer, tools },
    instructions: REVIEW_PROMPT,
    scope,
    request: `${stretch.transcript}\n\n<context>${await describeRejections(store.db, space)}Today: ${today}</context>`,
    maxSteps: settings.MULL_MAX_REVIEW_STEPS,
  });
  if ("reply" in outcome && outcome.reply.truncated)
    throw new Unfinished("The model's output hit its token limit.");
  assertFinished(outcome);
  const facts = { outcome: outcome.kind, landing: submitted.kind, messages: stretch.messages.length };
  parts.log.info({ run: id, space, ...facts }, "review ended");
  if (isTold(submitted)) return true;
  await advanceCursor(store.db, conversation.id, stretch);
  return false;
}
