import * as z from "zod";
import { assemblePrompt, type PromptSection } from "../agent/prompt.ts";
import { defineTool, type RunScope, type Tool } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { newId } from "../base/id.ts";
import { localDate } from "../base/time.ts";
import type { Shown } from "../changes/gate.ts";
import { ClashError, type NewLanding } from "../changes/ledger.ts";
import { timeZoneOf } from "../chat/accounts.ts";
import { runInBackground, Unfinished } from "../chat/background.ts";
import type { Conversation } from "../chat/conversations.ts";
import { landOrPropose, type Submitted } from "../chat/propose.ts";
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
  tools: readonly Tool[];
  sections: readonly PromptSection[];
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
  const { store, settings } = parts;
  const { space } = conversation;
  const id = newId();
  const log = parts.log.child({ run: id, space });
  const draft = parts.workspace.draft(space);
  const shown: Shown[] = [];
  let submitted: Submitted = {};
  let fault: unknown;

  const scope: RunScope = {
    ...{ id, kind: "review", space, conversation: conversation.id, actor: undefined, draft, signal, shown },
    change: async (_, edits) => draft.attempt(() => edits(draft)),
  };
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
    repeatable: false,
    run: async ({ summary, evidence, check }, { key }) => {
      try {
        const landing = {
          ...({ origin: "review", space, conversation: conversation.id, run: id, key, shown } as const),
          files: draft.changes,
          summary: oneLine(summary, 300),
          evidence: evidence.slice(0, 10).map((quote) => oneLine(quote, 500)),
          gates: [quotesAreOwnWords(evidence, stretch)],
        } satisfies NewLanding;
        const { results, remark, hold } = await trial.run(landing, check);
        submitted = await landOrPropose(parts, conversation, {
          ...landing,
          remark,
          gates: [...landing.gates, () => (hold ? { hold } : undefined)],
          alongside: async ({ db }) => {
            await advanceCursor(db, conversation.id, stretch);
            await saveTrials(db, space, id, results);
          },
          record: (tx, change, files) =>
            announce(parts, tx, conversation, change, files, (quote) => sourceOf(quote, stretch)?.speaker),
        });
      } catch (error) {
        if (error instanceof ClashError) {
          draft.clear();
          throw new UserError(
            `${error.message} Your edits were dropped; make them again if they still apply.`,
          );
        }
        if (error instanceof UserError) throw error;
        // A fault of Mull's own is not for the model to work around, and must not count as silence.
        fault = error;
      }
      return { content: "Done.", ends: true };
    },
  });

  const today = localDate(Date.now(), await timeZoneOf(store.db, settings, conversation));
  const outcome = await runInBackground(parts, {
    model: parts.model,
    system: assemblePrompt([() => REVIEW_PROMPT, ...parts.sections], draft),
    tools: [...parts.tools, ...(await parts.moreTools(conversation, stretch.transcript)), conclude],
    scope,
    request: `${stretch.transcript}\n\n<context>${await describeRejections(store.db, space)}Today: ${today}</context>`,
    maxSteps: settings.MULL_MAX_REVIEW_STEPS,
  });
  if (fault) throw fault;
  if (outcome.kind === "out-of-steps") throw new Unfinished("The model did not finish within its steps.");
  if ("reply" in outcome && outcome.reply.truncated)
    throw new Unfinished("The model's output hit its token limit.");
  log.info(
    { outcome: outcome.kind, change: submitted.change?.number, messages: stretch.messages.length },
    "review ended",
  );
  if (submitted.change || submitted.proposal) return true;
  await advanceCursor(store.db, conversation.id, stretch);
  return false;
}
