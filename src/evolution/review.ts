import { basename } from "node:path";
import * as z from "zod";
import { runLoop, type Step, type Transcript } from "../agent/loop.ts";
import { assemblePrompt, type PromptSection } from "../agent/prompt.ts";
import { defineTool, type RunScope, type Tool } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { newId } from "../base/id.ts";
import type { Log } from "../base/log.ts";
import type { Settings } from "../base/settings.ts";
import { oneLine } from "../base/text.ts";
import { DAY, localDate } from "../base/time.ts";
import type { Conversation } from "../chat/conversations.ts";
import type { Reply } from "../chat/feature.ts";
import { addMessage } from "../chat/messages.ts";
import type { Outbox } from "../chat/outbox.ts";
import type { Model } from "../model/model.ts";
import type { Store } from "../store/store.ts";
import { recordUsage, tokensSince } from "../store/usage.ts";
import type { Change } from "../workspace/changes.ts";
import type { FileChange } from "../workspace/file.ts";
import { ClashError, type Ledger } from "../workspace/ledger.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { advanceCursor } from "./cursors.ts";
import { quotesAreOwnWords, sourceOf } from "./evidence.ts";
import { noteFor } from "./notes.ts";
import { REVIEW_PROMPT } from "./review-prompt.ts";
import type { Stretch } from "./stretch.ts";

export interface ReviewParts {
  store: Store;
  settings: Settings;
  workspace: Workspace;
  ledger: Ledger;
  outbox: Outbox;
  model: Model;
  tools: readonly Tool[];
  sections: readonly PromptSection[];
  log: Log;
}

/** The review spent tokens and reached no verdict. */
export class Unfinished extends Error {}

export class BudgetSpent extends Unfinished {
  constructor(readonly hadBegun: boolean) {
    super("Today's token budget for background work is spent.");
  }
}

/** The day's budget starts anew at midnight UTC. */
export function budgetDayStart(): number {
  return Date.now() - (Date.now() % DAY);
}

const MOST_ATTACHMENTS = 20;

/**
 * Reviews one stretch on a draft, and resolves with the change if one landed.
 * The cursor moves with a landing or after silence. If this throws, nothing has changed.
 */
export async function review(
  parts: ReviewParts,
  conversation: Conversation,
  stretch: Stretch,
  signal: AbortSignal,
): Promise<Change | undefined> {
  const { store, settings, ledger, outbox } = parts;
  const { space } = conversation;
  const id = newId();
  const log = parts.log.child({ run: id, space });
  const draft = parts.workspace.draft(space);
  let landed: Change | undefined;
  let fault: unknown;

  const conclude = defineTool({
    name: "conclude",
    description:
      "Land your edits. `summary`: one short sentence in the person's language on what is now different. `evidence`: exact quotes from the person that show why.",
    parameters: z.object({ summary: z.string().trim().min(1), evidence: z.array(z.string()) }),
    repeatable: false,
    run: async ({ summary, evidence }, { key }) => {
      try {
        landed = await ledger.land({
          ...{ space, origin: "review", run: id, key },
          files: draft.changes,
          summary: oneLine(summary, 300),
          evidence: evidence.slice(0, 10).map((quote) => oneLine(quote, 500)),
          gates: [quotesAreOwnWords(evidence, stretch)],
          record: async (tx, change, files) => {
            const note = noteFor(change, (quote) => sourceOf(quote, stretch)?.speaker);
            await advanceCursor(tx.db, conversation.id, stretch);
            await addMessage(tx.db, conversation, { role: "notice", text: note.text });
            await outbox.enqueue(tx, conversation, withFinishedWork(note, files));
          },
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

  const scope: RunScope = {
    ...{ id, kind: "review", space, conversation: conversation.id, actor: undefined, draft, signal },
    change: async (_, edits) => draft.attempt(() => edits(draft)),
  };
  const outcome = await runLoop({
    model: parts.model,
    system: assemblePrompt([() => REVIEW_PROMPT, ...parts.sections], draft),
    tools: [...parts.tools, conclude],
    scope,
    transcript: transcriptOf(parts, scope, stretch),
    maxSteps: settings.MULL_MAX_REVIEW_STEPS,
    maxResultChars: settings.MULL_MAX_TOOL_RESULT_CHARS,
    log,
  });
  if (fault) throw fault;
  if (outcome.kind === "out-of-steps") throw new Unfinished("The model did not finish within its steps.");
  if ("reply" in outcome && outcome.reply.truncated)
    throw new Unfinished("The model's output hit its token limit.");
  log.info(
    { outcome: outcome.kind, change: landed?.number, messages: stretch.messages.length },
    "review ended",
  );
  if (!landed) await advanceCursor(store.db, conversation.id, stretch);
  return landed;
}

/** Held in memory only: a review that is interrupted leaves no trace, and starts again. */
function transcriptOf(
  { store, settings }: ReviewParts,
  { id, space }: RunScope,
  stretch: Stretch,
): Transcript {
  const steps: Step[] = [];
  const today = localDate(Date.now(), settings.MULL_TIMEZONE);
  return {
    steps,
    messages: async () => {
      const { background } = await tokensSince(store.db, space, budgetDayStart());
      if (background >= settings.MULL_MAX_BACKGROUND_TOKENS) throw new BudgetSpent(steps.length > 0);
      return [
        { role: "user", text: `${stretch.transcript}\n\n<context>Today: ${today}</context>` },
        ...steps,
      ];
    },
    record: async (step) => void steps.push(step),
    spend: (usage) => recordUsage(store.db, { space, run: id, purpose: "review" }, usage),
  };
}

function withFinishedWork(note: Reply, changed: FileChange[]): Reply {
  const files = changed.flatMap(({ path, after }) =>
    path.startsWith("output/") && after?.bytes.length ? [{ name: basename(path), bytes: after.bytes }] : [],
  );
  const rest =
    files.length > MOST_ATTACHMENTS
      ? `\nThe first ${MOST_ATTACHMENTS} files are attached. Ask me for the rest.`
      : "";
  return { ...note, text: note.text + rest, files: files.slice(0, MOST_ATTACHMENTS) };
}
