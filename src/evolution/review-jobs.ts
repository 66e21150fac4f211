import { nextBudgetDay } from "../background/run.ts";
import { JobRunner } from "../background/runner.ts";
import { DAY, HOUR, SECOND } from "../base/time.ts";
import { type Conversation, loadConversation } from "../chat/conversations.ts";
import type { Uses } from "../chat/core.ts";
import type { Command, Feature, StatusLine } from "../chat/feature.ts";
import { waitingIn } from "../chat/inbox.ts";
import { evolutionModeOf } from "../chat/propose.ts";
import { ModelError } from "../model/model.ts";
import { pullBack } from "../store/future-times.ts";
import { literal, plural } from "../text/strings.ts";
import { advanceCursor, dueForReview, reviewState, setReviewState } from "./cursors.ts";
import { type ReviewParts, review } from "./review.ts";
import { nextStretch, SLICE_CHARS, type Stretch } from "./stretch.ts";

const FAILURES_BEFORE_TELLING = 3;
const SMALLEST_SLICE = 3000;

interface ReviewJob {
  conversation: Conversation;
  stretch: Stretch;
  failures: number;
}

/** Reviews the conversations that have gone quiet. */
export function reviewFeature(parts: ReviewParts & Uses<"access">): Feature {
  const { store, settings, outbox } = parts;
  const isOff = async (space: string): Promise<boolean> =>
    (await evolutionModeOf(store.db, settings, space)) === "off";

  const runner = new JobRunner<ReviewJob>(parts, {
    name: "reviews",
    get atOnce(): number {
      return settings.MULL_MAX_REVIEWS_AT_ONCE;
    },
    retry: {
      firstMs: () => Math.min(settings.MULL_IDLE_SECONDS, 60) * SECOND,
      longestMs: 6 * HOUR,
      // These cost tokens, which an abandoned chat must not go on spending.
      attempts: { unfinished: FAILURES_BEFORE_TELLING, budget: FAILURES_BEFORE_TELLING },
    },
    due: async (limit) =>
      settings.MULL_EVOLUTION === "off"
        ? []
        : dueForReview(store.db, settings, Date.now() - settings.MULL_IDLE_SECONDS * SECOND, limit),

    async claim(id) {
      const { reviewed_to, review_retry_at, review_failures: failures } = await reviewState(store.db, id);
      const stretch =
        review_retry_at <= Date.now() && (await nextStretch(parts, id, reviewed_to, SLICE_CHARS));
      return stretch ? { conversation: await loadConversation(store.db, id), stretch, failures } : undefined;
    },

    holderOf: ({ conversation }) => ({ place: conversation.account }),

    async run(job, closing) {
      const { conversation } = job;
      // What is said while a space has reviews off is passed over, not kept for later.
      if (await isOff(conversation.space)) return advanceCursor(store.db, conversation.id, job.stretch);
      const isTold = await reviewWhatFits(parts, job, SLICE_CHARS, closing);
      await store.write(async (tx) => {
        const { review_asked, unreviewed } = await reviewState(tx.db, conversation.id);
        if (!review_asked || unreviewed > 0) return;
        await setReviewState(tx.db, conversation.id, { review_asked: 0 });
        if (!isTold)
          await outbox.enqueue(tx, conversation, { text: "I found nothing more to learn from this chat." });
      });
    },

    // The person hears once of a run of failures, or at once if they asked for the review.
    async postpone(tx, job, { reason, failures, retryAt, isFinal }) {
      const { conversation } = job;
      const { review_asked } = await reviewState(tx.db, conversation.id);
      const state = { review_failures: failures, review_retry_at: retryAt, review_asked: 0 } as const;
      await setReviewState(tx.db, conversation.id, state);
      if (isFinal) await advanceCursor(tx.db, conversation.id, job.stretch);
      if (!review_asked && !isFinal && (failures === job.failures || failures !== FAILURES_BEFORE_TELLING))
        return;
      const next = isFinal ? "I'll skip that part" : "I'll try again later";
      const text = `I couldn't review our chat. ${literal(reason)} Nothing was changed, and ${next}.`;
      await outbox.enqueue(tx, conversation, { text });
    },
  });

  const command: Command = {
    name: "review",
    description: "Review this chat now",
    run: async ({ conversation: { id, space }, position }) => {
      if (await isOff(space)) return "Reviews are turned off here.";
      const hasWaiting = (await waitingIn(store.db, id)).some((waiting) => waiting.id < position);
      if (!hasWaiting && (await reviewState(store.db, id)).unreviewed === 0)
        return "There is nothing new to review.";
      await setReviewState(store.db, id, { review_asked: 1, review_retry_at: 0 });
      await runner.tryAgain(id);
      return "Reviewing…";
    },
  };

  const statusLine: StatusLine = async ({ conversation }) => {
    if (await isOff(conversation.space)) return "Reviews: off";
    if (runner.pausedBecause) return `Reviews: paused. ${runner.pausedBecause}`;
    const { unreviewed, review_failures, review_retry_at } = await reviewState(store.db, conversation.id);
    if (unreviewed === 0) return "Reviews: up to date";
    let when = `for ${plural(settings.MULL_IDLE_SECONDS, "second")} of quiet`;
    if (review_failures > 0) when = `after ${plural(review_failures, "failed attempt")}`;
    if (review_retry_at === nextBudgetDay()) when = "for tomorrow's token budget";
    return `Reviews: ${plural(unreviewed, "message")} waiting ${when}`;
  };

  return {
    commands: [command],
    statusLines: [statusLine],
    tick: () => runner.wakeDue(),
    followClock: (db) => pullBack(db, "conversations", "review_retry_at", { most: DAY }),
    close: () => runner.workers.close(),
  };
}

/** Halves the job's stretch while it is too long for the model. */
async function reviewWhatFits(
  parts: ReviewParts,
  job: ReviewJob,
  size: number,
  signal: AbortSignal,
): Promise<boolean> {
  const { conversation, stretch } = job;
  try {
    return await review(parts, conversation, stretch, signal);
  } catch (error) {
    if (!(error instanceof ModelError) || error.kind !== "overflow" || size <= SMALLEST_SLICE) throw error;
    job.stretch = (await nextStretch(parts, conversation.id, stretch.from, size / 2)) ?? stretch;
    return reviewWhatFits(parts, job, size / 2, signal);
  }
}
