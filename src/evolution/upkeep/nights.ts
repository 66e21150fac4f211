import type { Selectable, Updateable } from "kysely";
import { backOff, DAY, HOUR, MINUTE, momentOf, wallClock } from "../../base/time.ts";
import { markForUpkeep } from "../../changes/changes.ts";
import { Refusal } from "../../changes/gate.ts";
import { timeZoneOf } from "../../chat/accounts.ts";
import { BudgetSpent, budgetDayStart, Unfinished } from "../../chat/background.ts";
import { type Conversation, findConversations } from "../../chat/conversations.ts";
import type { Core } from "../../chat/core.ts";
import { evolutionModeOf } from "../../chat/propose.ts";
import { type Model, ModelError } from "../../model/model.ts";
import type { Tables } from "../../store/schema.ts";
import type { Db } from "../../store/store.ts";
import type { Workers } from "../../store/workers.ts";
import { literal } from "../../text/strings.ts";
import { wakeDue } from "../wake-due.ts";
import { pruneMoves } from "./moves.ts";
import { ageSkills } from "./skill-life.ts";

type Waiting = Selectable<Tables["upkeep"]>;

const NIGHT_HOUR = 3;
const AT_ONCE = 2;
const MOST_FAILURES = 3;
/** A space with this many new events is packed without waiting for its night. */
const BUSY_DAY = 50;

/** The first 03:00 in a zone after a moment. */
export function nightAfter(at: number, zone: string | undefined): number {
  const sinceNight = wallClock(at, zone).getTime() - NIGHT_HOUR * HOUR;
  return momentOf(sinceNight - (sinceNight % DAY) + DAY + NIGHT_HOUR * HOUR, zone);
}

/** Looks after each space that has something new, once in its own night. */
export class Nights {
  readonly workers: Workers;
  private readonly core: Core;
  private readonly model: Model;

  constructor(core: Core, model: Model) {
    this.core = core;
    this.model = model;
    this.workers = core.store.workers(
      { name: "upkeep", atOnce: AT_ONCE },
      (space, closing) => this.visitOnce(space, closing),
      core.log,
    );
  }

  async wakeDue(): Promise<void> {
    const due = this.core.store.db.selectFrom("upkeep").select("space").where("due_at", "<=", Date.now());
    await wakeDue(this.core.store, this.workers, AT_ONCE, async (limit) =>
      (await due.orderBy("due_at").limit(limit).execute()).map(({ space }) => space),
    );
  }

  /** Starts it now. The outcome is told in this conversation. */
  async ask({ id, space }: Conversation): Promise<void> {
    await this.core.store.write(async ({ db }) => {
      await markForUpkeep(db, space, true);
      await update(db, space, { asked_in: id, due_at: 0 });
    });
    this.workers.wake(space);
  }

  async packBusy(): Promise<void> {
    const busy = this.core.store.db.selectFrom("upkeep").select("space").where("events", ">=", BUSY_DAY);
    for (const { space } of await busy.execute()) await this.core.ledger.pack(space);
  }

  private async visitOnce(space: string, closing: AbortSignal): Promise<void> {
    const { store, log } = this.core;
    // `mull chat` and `mull start` may both be serving this home.
    const release = await store.locks.tryAcquire(`upkeep-${space}`);
    if (!release) return;
    try {
      const waiting = await store.db
        .selectFrom("upkeep")
        .selectAll()
        .where("space", "=", space)
        .executeTakeFirst();
      if (!waiting || waiting.due_at > Date.now()) return;
      await this.visit(waiting, closing);
    } finally {
      release();
    }
    // The next in line need not wait for the tick.
    setImmediate(
      () => closing.aborted || this.wakeDue().catch((err: unknown) => log.error({ err }, "upkeep failed")),
    );
  }

  private async visit(waiting: Waiting, signal: AbortSignal): Promise<void> {
    const { store, settings, ledger } = this.core;
    const { space, asked_in } = waiting;
    const conversations = await findConversations(store.db, { space });
    const conversation = conversations.find(({ id }) => id === asked_in) ?? conversations[0];
    if (!conversation) return this.finish(waiting);
    const night = nightAfter(waiting.since, await timeZoneOf(store.db, settings, conversation));
    if (!asked_in && waiting.failures === 0 && night > Date.now()) {
      const unasked = store.db.updateTable("upkeep").where("space", "=", space).where("asked_in", "is", null);
      return void (await unasked.set({ due_at: night }).execute());
    }
    try {
      await ledger.pack(space);
      await pruneMoves(store.db, space);
      if ((await evolutionModeOf(store.db, settings, space)) === "off") return await this.finish(waiting);
      const hasChanged = await ageSkills(this.core, conversation);
      if (waiting.notes > 0) {
        const { consolidate } = await import("./consolidate.ts");
        const hasSubmitted = await consolidate(this.core, this.model, conversation, signal, ({ db }) =>
          subtract(db, waiting),
        );
        if (hasSubmitted) return await this.finish({ ...waiting, events: 0, notes: 0 });
      }
      await this.finish(waiting);
      if (asked_in && !hasChanged)
        await this.core.outbox.send(conversation, { text: "I found nothing to tidy." });
    } catch (error) {
      signal.throwIfAborted();
      await this.postpone(waiting, conversation, error);
    }
  }

  /** What came in meanwhile waits for the next night. */
  private finish(waiting: Waiting): Promise<void> {
    return this.core.store.write(async ({ db }) => {
      if (waiting.events > 0) await subtract(db, waiting);
      await db.deleteFrom("upkeep").where("space", "=", waiting.space).where("events", "<=", 0).execute();
    });
  }

  private async postpone(waiting: Waiting, conversation: Conversation, error: unknown): Promise<void> {
    const { store, outbox, log } = this.core;
    const isBudget = error instanceof BudgetSpent;
    const failures = waiting.failures + (isBudget && !error.hadBegun ? 0 : 1);
    log.warn({ err: error, space: waiting.space, failures }, "consolidation failed");
    const due_at = isBudget ? budgetDayStart() + DAY : Date.now() + backOff(failures, 30 * MINUTE, 6 * HOUR);
    // Each attempt may cost tokens, which an abandoned space must not go on spending.
    if (failures >= MOST_FAILURES) await this.finish(waiting);
    else await update(store.db, waiting.space, { failures, due_at, asked_in: null });
    if (!waiting.asked_in) return;
    const isKnown = error instanceof ModelError || error instanceof Unfinished || error instanceof Refusal;
    const reason = isKnown ? literal(error.message) : "The cause is in the operator's log.";
    await outbox.send(conversation, {
      text: `I couldn't tidy my notes, so they are as they were. ${reason}`,
    });
  }
}

async function update(db: Db, space: string, fields: Updateable<Tables["upkeep"]>): Promise<void> {
  await db.updateTable("upkeep").set(fields).where("space", "=", space).execute();
}

async function subtract(db: Db, { space, events, notes, asked_in }: Waiting): Promise<void> {
  await db
    .updateTable("upkeep")
    .set((eb) => ({ events: eb("events", "-", events), notes: eb("notes", "-", notes) }))
    .set({ since: Date.now(), due_at: 0, failures: 0, ...(asked_in && { asked_in: null }) })
    .where("space", "=", space)
    .execute();
}
