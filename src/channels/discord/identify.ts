import { setTimeout as sleep } from "node:timers/promises";
import { type IIdentifyThrottler, type REST, Routes } from "discord.js";
import * as z from "zod";
import { SECOND } from "../../base/time.ts";
import { within } from "./api.ts";

const RESERVE = 50;
const BETWEEN_SESSIONS_MS = 5 * SECOND;

const limitSchema = z.object({
  session_start_limit: z.object({ total: z.number(), remaining: z.number(), reset_after: z.number() }),
});

/**
 * Discord resets the token of a bot that starts 1,000 sessions in a day. Once half are spent, the rest are
 * spread over the time that is left. The count is Discord's own, so it holds across crashes.
 */
export function pacedIdentify(rest: REST, onPause: (ms: number) => void): IIdentifyThrottler {
  let lastAt = -BETWEEN_SESSIONS_MS;
  let dueAt: number | undefined;

  async function pause(): Promise<number> {
    const answer = await rest.get(Routes.gatewayBot(), within(10)).catch(() => undefined);
    const limit = limitSchema.safeParse(answer).data?.session_start_limit;
    // Without a count, a pace that cannot reach the limit in a day.
    if (!limit) return 90 * SECOND;
    return limit.remaining > limit.total / 2 ? 0 : limit.reset_after / Math.max(1, limit.remaining - RESERVE);
  }

  return {
    async waitForIdentify(_shard, signal): Promise<void> {
      // Kept when the connection closes meanwhile, or a long wait would start over for ever.
      dueAt ??= Math.max(performance.now() + (await pause()), lastAt + BETWEEN_SESSIONS_MS);
      const wait = Math.max(0, dueAt - performance.now());
      if (wait > BETWEEN_SESSIONS_MS) onPause(wait);
      await sleep(wait, undefined, { signal, ref: false });
      dueAt = undefined;
      lastAt = performance.now();
    },
  };
}
