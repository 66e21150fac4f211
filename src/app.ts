import { setTimeout as sleep } from "node:timers/promises";
import { schedule } from "node-cron";
import { messageOf, UserError } from "./base/errors.ts";
import type { Home } from "./base/home.ts";
import type { Log } from "./base/log.ts";
import type { Settings } from "./base/settings.ts";
import { SECOND } from "./base/time.ts";
import { createWebChannel } from "./channels/web/channel.ts";
import type { Channel } from "./chat/channel.ts";
import { Chat } from "./chat/chat.ts";
import type { Models } from "./model/models.ts";
import { eventsInProcess } from "./server/events.ts";
import { type Listening, listen } from "./server/listen.ts";
import { mcpFeature } from "./tools/mcp/feature.ts";
import { featuresOf, openHome } from "./wiring.ts";

// Starting and stopping. What is started is in wiring.ts.

export interface AppOptions {
  home: Home;
  settings: Settings;
  log: Log;
  channels: Channel[];
  models: Models;
  /** Also serve the console, the API and web chat. */
  serve?: boolean;
  /** Makes another instance of one of the channels. With this, a process on a shared store is one of its nodes. */
  reopen?(name: string): Promise<Channel>;
}

export interface App {
  /** Lines for the operator. */
  greetings: string[];
  /** Resolves when every message so far is answered and delivered, or waits for a retry. */
  idle(): Promise<void>;
  /** Gives the work in hand a moment to finish. The rest is stored, and resumes at the next start. */
  stop(): Promise<void>;
}

const GRACE_MS = 3 * SECOND;

export async function startApp(options: AppOptions): Promise<App> {
  const { home, settings, log, models, serve, reopen } = options;
  const byName = new Map(options.channels.map((channel) => [channel.name, channel]));
  const several = settings.MULL_DATABASE_URL ? await import("./cluster/node.ts") : undefined;
  const opened = await openHome(several?.homeOfNode(home) ?? home, settings, log, byName);
  const { cluster } = opened.store;
  const node = cluster && several?.nodeParts(opened, cluster);
  const core = { ...opened, ...node?.core };
  const isNode = several && cluster && reopen;
  if (isNode) {
    for (const [name, channel] of byName)
      byName.set(
        name,
        several.heldByOneNode(channel, () => reopen(name), core, cluster),
      );
  }
  const channels = [...byName.values()];
  const command = byName.has("terminal") ? "chat" : "start";
  const release = isNode ? () => {} : await core.store.locks.tryAcquire(`mull-${command}`);
  if (!release) {
    await core.close();
    throw new UserError(
      `Another \`mull ${command}\` is already running on ${home.root}. Stop it, or set MULL_HOME to another folder.`,
    );
  }
  const mcp = mcpFeature(core);
  const features = featuresOf(core, models, mcp);
  const chat = new Chat(core, models, features);

  const together =
    (...jobs: (() => Promise<void>)[]) =>
    (): unknown => {
      const run = (): Promise<unknown> =>
        Promise.all(jobs.map((job) => job().catch((err: unknown) => log.error({ err }, "tick failed"))));
      return cluster?.afresh((lost) => lost.aborted || run()) ?? run();
    };
  const timers = new AsyncDisposableStack();

  let server: Listening | undefined;
  const startServer = async (): Promise<Listening> => {
    const events = (cluster && several?.eventsAcrossNodes(cluster)) ?? eventsInProcess();
    const web = createWebChannel(core, events);
    byName.set(web.name, web);
    await web.start(chat.hostFor(web));
    return listen({ core, web, events, mcpStates: mcp.states });
  };

  const idle = async (): Promise<void> => {
    while (chat.workers.some(({ busy }) => busy > 0))
      await Promise.all(chat.workers.map((workers) => workers.idle()));
  };
  const stop = async (): Promise<void> => {
    cluster?.leave();
    await Promise.all([timers.disposeAsync(), ...features.map((feature) => feature.close?.())]);
    await Promise.race([idle(), sleep(GRACE_MS, undefined, { ref: false })]);
    await Promise.race([
      Promise.all(chat.workers.map((workers) => workers.close())),
      sleep(GRACE_MS, undefined, { ref: false }),
    ]);
    await Promise.all([...channels.map((channel) => channel.stop()), server?.close()]);
    await core.close();
    release();
  };

  try {
    await core.ledger
      .recover()
      .catch((err: unknown) => log.error({ err }, "could not finish an interrupted change"));
    await node?.tick();
    server = serve ? await startServer() : undefined;
    if (server?.isUp === false && channels.length === 0) throw new UserError(server.greeting);
    const claimCode = command === "start" && channels.length > 0 ? await core.access.offerClaim() : undefined;
    if (isNode) await cluster.join();
    const starts = channels.map((channel) => channel.start(chat.hostFor(channel)));
    // One platform's bad token or slow start must not hold up the others.
    await Promise.any(starts).catch(() => Promise.all(starts));
    await chat.wakeDue();
    const tick = together(
      () => chat.wakeDue(),
      ...features.flatMap(({ tick }) => tick ?? []),
      () => core.ledger.recover(),
      ...(node ? [node.tick] : []),
    );
    const housekeeping = together(
      () => chat.prune(),
      async () => cluster?.tidy(),
      ...features.flatMap(({ tidy }) => tidy ?? []),
    );
    // A plain timer, since node-cron would walk through each second of a jump in the clock.
    timers.use(setInterval(tick, SECOND));
    timers.adopt(schedule("17 * * * *", housekeeping, { suppressMissedWarning: true }), (task) =>
      task.destroy(),
    );
    const greetings = await Promise.all(
      starts.map((start) =>
        start.catch((err: unknown) => {
          log.error({ err }, "a channel did not start");
          return messageOf(err);
        }),
      ),
    );
    if (server) greetings.push(server.greeting);
    if (claimCode)
      greetings.push(
        `This bot has no owner yet. To become its owner, send it: /claim ${claimCode}${byName.has("slack") ? " (on Slack, with ! for /)" : ""}`,
      );
    return { greetings, idle, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
