import type { Updateable } from "kysely";
import { JobRunner } from "../../background/runner.ts";
import { DAY, HOUR, MINUTE, momentOf, wallClock } from "../../base/time.ts";
import { markForUpkeep } from "../../changes/changes.ts";
import { OPERATOR, timeZoneOf } from "../../chat/accounts.ts";
import { latestChat, spaceHasAccess } from "../../chat/admission.ts";
import type { Conversation } from "../../chat/conversations.ts";
import type { RunParts, Uses } from "../../chat/core.ts";
import { evolutionModeOf } from "../../chat/propose.ts";
import type { Model } from "../../model/model.ts";
import { pullBack } from "../../store/future-times.ts";
import type { Row, Tables } from "../../store/schema.ts";
import type { Db } from "../../store/store.ts";
import { literal } from "../../text/strings.ts";
import { pruneMoves } from "./moves.ts";
import { ageSkills } from "./skill-life.ts";

type Parts = RunParts & Uses<"ledger" | "outbox" | "access">;

type Waiting = Row<"upkeep">;
export type UpkeepRunner = JobRunner<Waiting & { conversation?: Conversation }>;

const NIGHT_HOUR = 3;
/** A space with this many new events is packed without waiting for its night. */
const BUSY_DAY = 50;

/** The first 03:00 in a zone after a moment. */
export function nightAfter(at: number, zone: string | undefined): number {
  const sinceNight = wallClock(at, zone).getTime() - NIGHT_HOUR * HOUR;
  return momentOf(sinceNight - (sinceNight % DAY) + DAY + NIGHT_HOUR * HOUR, zone);
}

/** Looks after each space that has something new, once in its own night. */
export function upkeepRunner(core: Parts, model: Model): UpkeepRunner {
  const { store, settings, ledger, outbox } = core;
  const due = () =>
    store.db
      .selectFrom("upkeep")
      .where("due_at", "<=", Date.now())
      .where(spaceHasAccess(settings, "upkeep.space"));
  return new JobRunner(core, {
    name: "upkeep",
    atOnce: 2,
    retry: {
      firstMs: () => 30 * MINUTE,
      longestMs: 6 * HOUR,
      // Each attempt may cost tokens, which an abandoned space must not go on spending.
      attempts: { budget: 3, unavailable: 3, unfinished: 3, other: 3 },
    },
    due: async (limit) =>
      (await due().select("space").orderBy("due_at").limit(limit).execute()).map(({ space }) => space),

    async claim(space) {
      const waiting = await due().selectAll().where("space", "=", space).executeTakeFirst();
      return (
        waiting && { ...waiting, conversation: await latestChat(store.db, settings, space, waiting.asked_in) }
      );
    },

    holderOf: ({ conversation }) => ({ place: conversation?.account ?? OPERATOR }),

    async run(job, closing) {
      const { space, asked_in, conversation } = job;
      const done = (waiting: Waiting = job): Promise<void> => store.write(({ db }) => finish(db, waiting));
      if (!conversation) return done();
      const night = nightAfter(job.since, await timeZoneOf(store.db, settings, conversation));
      if (!asked_in && job.failures === 0 && night > Date.now()) {
        const unasked = store.db
          .updateTable("upkeep")
          .where("space", "=", space)
          .where("asked_in", "is", null);
        return void (await unasked.set({ due_at: night }).execute());
      }
      await ledger.pack(space);
      await pruneMoves(store.db, space);
      if ((await evolutionModeOf(store.db, settings, space)) === "off") return done();
      const hasChanged = await ageSkills(core, conversation);
      if (job.notes > 0) {
        const { consolidate } = await import("./consolidate.ts");
        if (await consolidate(core, model, conversation, closing, ({ db }) => subtract(db, job)))
          return done({ ...job, events: 0, notes: 0 });
      }
      await done();
      if (asked_in && !hasChanged) await outbox.send(conversation, { text: "I found nothing to tidy." });
    },

    async postpone(tx, job, { reason, failures, retryAt, isFinal }) {
      if (isFinal) await finish(tx.db, job);
      else await update(tx.db, job.space, { failures, due_at: retryAt, asked_in: null });
      const text = `I couldn't tidy my notes, so they are as they were. ${literal(reason)}`;
      if (job.asked_in && job.conversation) await outbox.enqueue(tx, job.conversation, { text });
    },
  });
}

/** Starts it now. The outcome is told in this conversation. */
export async function askForUpkeep(
  { store }: Parts,
  runner: UpkeepRunner,
  { id, space }: Conversation,
): Promise<void> {
  await store.write(async ({ db }) => {
    await markForUpkeep(db, space, true);
    await update(db, space, { asked_in: id, due_at: 0 });
  });
  await runner.tryAgain(space);
  runner.workers.wake(space);
}

export async function replanUpkeep(db: Db): Promise<void> {
  await pullBack(db, "upkeep", "since", { most: 0 });
  await pullBack(db, "upkeep", "due_at", { most: DAY });
}

export async function packBusySpaces({ store, ledger }: Parts): Promise<void> {
  const busy = store.db.selectFrom("upkeep").select("space").where("events", ">=", BUSY_DAY);
  for (const { space } of await busy.execute()) await ledger.pack(space);
}

/** What came in meanwhile waits for the next night. */
async function finish(db: Db, waiting: Waiting): Promise<void> {
  if (waiting.events > 0) await subtract(db, waiting);
  await db.deleteFrom("upkeep").where("space", "=", waiting.space).where("events", "<=", 0).execute();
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
