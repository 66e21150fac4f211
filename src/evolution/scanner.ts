import { backOff, DAY, HOUR, SECOND } from "../base/time.ts";
import { BudgetSpent, budgetDayStart, Unfinished } from "../chat/background.ts";
import { type Conversation, loadConversation } from "../chat/conversations.ts";
import type { Command, StatusLine } from "../chat/feature.ts";
import { waitingIn } from "../chat/inbox.ts";
import { evolutionModeOf } from "../chat/propose.ts";
import { ModelError } from "../model/model.ts";
import type { Workers } from "../store/workers.ts";
import { literal, plural } from "../text/strings.ts";
import { advanceCursor, dueForReview, type ReviewState, reviewState, setReviewState } from "./cursors.ts";
import { type ReviewParts, review } from "./review.ts";
import { nextStretch, SLICE_CHARS, type Stretch } from "./stretch.ts";
import { wakeDue } from "./wake-due.ts";

const FAILURES_BEFORE_TELLING = 3;
const SMALLEST_SLICE = 3000;

/** Finds conversations that have gone quiet, and reviews a few at a time. */
export class Scanner {
  readonly workers: Workers;
  /** A wrong key or an empty account fails for every space alike, so all reviews wait. */
  private paused = { until: 0, reason: "" };
  private readonly parts: ReviewParts;

  constructor(parts: ReviewParts) {
    this.parts = parts;
    const kind = { name: "reviews", atOnce: parts.settings.MULL_MAX_REVIEWS_AT_ONCE };
    this.workers = parts.store.workers(kind, (id, closing) => this.reviewOnce(id, closing), parts.log);
  }

  async scan(): Promise<void> {
    const { store, settings } = this.parts;
    if (settings.MULL_EVOLUTION === "off" || this.paused.until > Date.now()) return;
    const quietSince = Date.now() - settings.MULL_IDLE_SECONDS * SECOND;
    await wakeDue(store, this.workers, settings.MULL_MAX_REVIEWS_AT_ONCE, (limit) =>
      dueForReview(store.db, quietSince, limit),
    );
  }

  readonly command: Command = {
    name: "review",
    description: "Review this chat now",
    run: async ({ conversation: { id, space }, position }) => {
      const { store } = this.parts;
      if (await this.isOff(space)) return "Reviews are turned off here.";
      const hasWaiting = (await waitingIn(store.db, id)).some((waiting) => waiting.id < position);
      if (!hasWaiting && (await reviewState(store.db, id)).unreviewed === 0)
        return "There is nothing new to review.";
      await setReviewState(store.db, id, { review_asked: 1, review_retry_at: 0 });
      this.paused.until = 0;
      await this.scan();
      return "Reviewing…";
    },
  };

  readonly statusLine: StatusLine = async ({ conversation }) => {
    const { store, settings } = this.parts;
    if (await this.isOff(conversation.space)) return "Reviews: off";
    if (this.paused.until > Date.now()) return `Reviews: paused. ${this.paused.reason}`;
    const { unreviewed, review_failures, review_retry_at } = await reviewState(store.db, conversation.id);
    if (unreviewed === 0) return "Reviews: up to date";
    let when = `for ${plural(settings.MULL_IDLE_SECONDS, "second")} of quiet`;
    if (review_failures > 0) when = `after ${plural(review_failures, "failed attempt")}`;
    if (review_retry_at === budgetDayStart() + DAY) when = "for tomorrow's token budget";
    return `Reviews: ${plural(unreviewed, "message")} waiting ${when}`;
  };

  private async isOff(space: string): Promise<boolean> {
    return (await evolutionModeOf(this.parts.store.db, this.parts.settings, space)) === "off";
  }

  private async reviewOnce(id: string, closing: AbortSignal): Promise<void> {
    const { store, log } = this.parts;
    // `mull chat` and `mull start` may both be scanning this home.
    const release = await store.locks.tryAcquire(`review-${id}`);
    if (!release) return;
    try {
      const conversation = await loadConversation(store.db, id);
      const state = await reviewState(store.db, id);
      if (Math.max(state.review_retry_at, this.paused.until) > Date.now()) return;
      if (!(await this.reviewSlice(conversation, state, SLICE_CHARS, closing))) return;
    } finally {
      release();
    }
    if (store.cluster) return;
    // The next in line need not wait for the tick.
    setImmediate(
      () => closing.aborted || this.scan().catch((err: unknown) => log.error({ err }, "scan failed")),
    );
  }

  /** Resolves with whether a slice was reviewed. */
  private async reviewSlice(
    conversation: Conversation,
    state: ReviewState,
    size: number,
    signal: AbortSignal,
  ): Promise<boolean> {
    const stretch = await nextStretch(this.parts.store.db, conversation.id, state.reviewed_to, size);
    if (!stretch) return false;
    try {
      // What is said while a space has reviews off is passed over, not kept for later.
      if (await this.isOff(conversation.space))
        await advanceCursor(this.parts.store.db, conversation.id, stretch);
      else await this.answerIfAsked(conversation, await review(this.parts, conversation, stretch, signal));
      return true;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ModelError && error.kind === "overflow" && size > SMALLEST_SLICE) {
        return this.reviewSlice(conversation, state, size / 2, signal);
      }
      await this.postpone(conversation, stretch, state.review_failures, error);
      return false;
    }
  }

  private async answerIfAsked(conversation: Conversation, hasLanded: boolean): Promise<void> {
    const { store, outbox } = this.parts;
    await store.write(async (tx) => {
      const { review_asked, unreviewed } = await reviewState(tx.db, conversation.id);
      if (!review_asked || unreviewed > 0) return;
      await setReviewState(tx.db, conversation.id, { review_asked: 0 });
      if (!hasLanded)
        await outbox.enqueue(tx, conversation, { text: "I found nothing more to learn from this chat." });
    });
  }

  /** The person hears once of a run of failures, or at once if they asked for the review. */
  private async postpone(
    conversation: Conversation,
    stretch: Stretch,
    earlierFailures: number,
    error: unknown,
  ): Promise<void> {
    const { store, settings, outbox, log } = this.parts;
    const isBudget = error instanceof BudgetSpent;
    const failures = earlierFailures + (isBudget && !error.hadBegun ? 0 : 1);
    const first = Math.min(settings.MULL_IDLE_SECONDS, 60) * SECOND;
    const retryAt = isBudget ? budgetDayStart() + DAY : Date.now() + backOff(failures, first, 6 * HOUR);
    const isKnown = error instanceof ModelError || error instanceof Unfinished;
    const reason = isKnown ? error.message : "The cause is in the operator's log.";
    // Each such attempt costs tokens, which an abandoned chat must not go on spending.
    const givesUp = error instanceof Unfinished && failures >= FAILURES_BEFORE_TELLING;
    if (error instanceof ModelError && error.kind === "account")
      this.paused = { until: Date.now() + HOUR, reason };
    log.warn({ err: error, space: conversation.space, failures }, "review failed");

    await store.write(async (tx) => {
      const { review_asked } = await reviewState(tx.db, conversation.id);
      await setReviewState(tx.db, conversation.id, {
        review_failures: failures,
        review_retry_at: retryAt,
        review_asked: 0,
      });
      if (givesUp) await advanceCursor(tx.db, conversation.id, stretch);
      if (review_asked || (failures > earlierFailures && failures === FAILURES_BEFORE_TELLING)) {
        const next = givesUp ? "I'll skip that part" : "I'll try again later";
        await outbox.enqueue(tx, conversation, {
          text: `I couldn't review our chat. ${literal(reason)} Nothing was changed, and ${next}.`,
        });
      }
    });
  }
}
