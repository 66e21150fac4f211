import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import type { Channel, ChannelHealth, ChannelHost } from "../chat/channel.ts";
import type { Uses } from "../chat/core.ts";
import type { Cluster } from "../store/cluster.ts";
import { StoreAway } from "../store/store.ts";

const TRY_EVERY_MS = 500;
const AFTER_REFUSAL_MS = 30 * SECOND;

/**
 * Sends from any node, and receives on the one that holds the platform's lock.
 * A stopped channel cannot start again, so each spell with the lock has a new one from `open`.
 */
export function heldByOneNode(
  sender: Channel,
  open: () => Promise<Channel>,
  { store, log }: Uses<"log" | "store">,
  cluster: Cluster,
): Channel {
  const { name } = sender;
  const stopping = new AbortController();
  const greeting = Promise.withResolvers<string>();
  let receiver: Channel | undefined;
  let fault: string | undefined;
  let standing: Promise<void> | undefined;

  /** Lasts as long as this node holds the connection. */
  async function hold(host: ChannelHost, lost: AbortSignal): Promise<void> {
    const release = await store.locks.tryAcquire(`connection ${name}`);
    fault = undefined;
    if (!release)
      return greeting.resolve(`Another node holds the connection to ${name}. This one stands by.`);
    const either = AbortSignal.any([lost, stopping.signal]);
    const ended = either.aborted || once(either, "abort");
    try {
      receiver = await open();
      log.info({ channel: name }, "this node holds the connection");
      await Promise.race([receiver.start(host).then(greeting.resolve), ended]);
      await ended;
      log.info({ channel: name, reason: messageOf(either.reason) }, "this node gives up the connection");
    } finally {
      await Promise.allSettled([receiver?.stop()]);
      release();
      receiver = undefined;
    }
  }

  async function standBy(host: ChannelHost): Promise<void> {
    while (!stopping.signal.aborted) {
      let pause = TRY_EVERY_MS;
      try {
        await cluster.afresh((lost) => hold(host, lost));
      } catch (error) {
        fault = messageOf(error);
        if (!(error instanceof StoreAway)) {
          log.error({ err: error, channel: name }, "could not take the connection");
          greeting.reject(error);
          pause = AFTER_REFUSAL_MS;
        }
      }
      await sleep(pause, undefined, { signal: stopping.signal }).catch(() => {});
    }
  }

  return {
    ...sender,
    start(host): Promise<string> {
      sender.attach?.(host);
      standing = standBy(host);
      return greeting.promise;
    },
    async stop(): Promise<void> {
      stopping.abort();
      await Promise.all([standing, sender.stop()]);
    },
    health: (): ChannelHealth => receiver?.health() ?? (fault ? { ok: false, reason: fault } : { ok: true }),
  };
}
