import { sql } from "kysely";
import { DAY, MINUTE } from "../../base/time.ts";
import type { Uses } from "../../chat/core.ts";
import type { Db } from "../../store/store.ts";
import type { UsageDay } from "../contract/shapes.ts";
import type { Handlers } from "../handler.ts";

/** One range of an index for each day, which spares the database a sort of the whole period. */
async function totalsOf(db: Db, from: number, space: string | undefined): Promise<Omit<UsageDay, "day">> {
  const place = space === undefined ? {} : { space };
  const tokens = await db
    .selectFrom("usage")
    .select(({ fn }) => [
      fn.sum("input_tokens").as("input"),
      fn.sum("cached_tokens").as("cached"),
      fn.sum("output_tokens").as("output"),
      fn.sum(sql`case when purpose = 'chat' then input_tokens + output_tokens end`).as("chat"),
    ])
    .where((eb) => eb.and([eb.and(place), eb.between("at", from, from + DAY - 1)]))
    .executeTakeFirstOrThrow();
  const changes = await db
    .selectFrom("changes")
    .select(({ fn }) => [
      fn.countAll().as("made"),
      fn.count(sql`case when state = 'undone' then 1 end`).as("undone"),
    ])
    .where((eb) => eb.and([eb.and(place), eb.between("created_at", from, from + DAY - 1)]))
    .executeTakeFirstOrThrow();
  const input = Number(tokens.input);
  const output = Number(tokens.output);
  const chat = Number(tokens.chat);
  const undone = Number(changes.undone);
  return {
    ...{ input, output, cached: Number(tokens.cached), chat, background: input + output - chat },
    ...{ kept: Number(changes.made) - undone, undone },
  };
}

export function usageHandlers({ store }: Uses<"store">): Handlers<"usage" | "allUsage"> {
  async function byDay(
    { days, offset }: { days: number; offset: number },
    space?: string,
  ): Promise<{ items: UsageDay[] }> {
    const shift = offset * MINUTE;
    const today = Math.floor((Date.now() + shift) / DAY);
    const items: UsageDay[] = [];
    for (let number = today - days + 1; number <= today; number++) {
      const day = new Date(number * DAY).toISOString().slice(0, 10);
      items.push({ day, ...(await totalsOf(store.db, number * DAY - shift, space)) });
    }
    return { items };
  }
  return { usage: ({ space, query }) => byDay(query, space), allUsage: ({ query }) => byDay(query) };
}
