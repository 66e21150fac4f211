import { expect, onTestFinished, vi } from "vitest";
import { silentLog } from "../../src/base/log.ts";
import { createTelegramChannel } from "../../src/channels/telegram/channel.ts";
import type { Address, Inbound, Outgoing } from "../../src/chat/channel.ts";
import { startFakeTelegram } from "../support/fakes/telegram.ts";
import { fakeHost } from "./host.ts";

export const until = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 5 });

export const newSlot = () => ({ id: undefined, nonce: "run", keep: vi.fn(async (_id: string) => {}) });

export async function setUp(options: { token?: string; firstUpdateId?: number; timeouts?: object } = {}) {
  const telegram = await startFakeTelegram(options);
  const { token, url: apiRoot } = telegram;
  const channel = createTelegramChannel({ token, apiRoot, log: silentLog, timeouts: options.timeouts });
  const events: Inbound[] = [];
  const receive = vi.fn(async (batch: Inbound[]) => void events.push(...batch));
  onTestFinished(async () => {
    await channel.stop();
    await telegram.close();
  });
  return {
    telegram,
    channel,
    events,
    receive,
    start: () =>
      channel.start({ ...fakeHost([{ name: "undo", description: "Take a change back" }]), receive }),
    received: (count: number) => until(() => expect(events).toHaveLength(count)),
    calls: (method: string) => telegram.calls.filter((call) => call.method === method),
    async send(message: Outgoing, to: Address = { chat: "1" }) {
      const ids = [];
      for (const part of channel.parts(to, message)) ids.push(await part("nonce"));
      return ids;
    },
  };
}
