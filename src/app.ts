import { setTimeout as sleep } from "node:timers/promises";
import { schedule } from "node-cron";
import { fileSection } from "./agent/prompt.ts";
import { messageOf, UserError } from "./base/errors.ts";
import type { Home } from "./base/home.ts";
import type { Log } from "./base/log.ts";
import type { Settings } from "./base/settings.ts";
import { SECOND } from "./base/time.ts";
import { Access } from "./chat/access.ts";
import type { Channel } from "./chat/channel.ts";
import { Chat } from "./chat/chat.ts";
import type { Core } from "./chat/core.ts";
import type { Feature } from "./chat/feature.ts";
import { linkFeature } from "./chat/link.ts";
import { Outbox } from "./chat/outbox.ts";
import { evolutionFeature } from "./evolution/feature.ts";
import { memoryCommands } from "./memory/commands.ts";
import type { Models } from "./model/models.ts";
import { skillsSection } from "./skills/catalogue.ts";
import { builtinSkillsUntouched, skillsStillLoad } from "./skills/gates.ts";
import { openSqliteStore } from "./store/sqlite.ts";
import { fileTools } from "./tools/files.ts";
import { sendFileTool } from "./tools/send-file.ts";
import { speakTool } from "./tools/speak.ts";
import { onlyLearnedFiles } from "./workspace/gate.ts";
import { Ledger } from "./workspace/ledger.ts";
import { prepareHome, Workspace } from "./workspace/workspace.ts";

// The one place where the parts are wired together.

export async function openHome(
  home: Home,
  settings: Settings,
  log: Log,
  channels: ReadonlyMap<string, Channel> = new Map(),
): Promise<Core> {
  prepareHome(home);
  const store = await openSqliteStore(home);
  const workspace = new Workspace(home, settings);
  const ledger = new Ledger(store, workspace, [onlyLearnedFiles, builtinSkillsUntouched, skillsStillLoad]);
  const outbox = new Outbox(store, channels, log);
  const access = new Access(store, outbox, settings);
  return { settings, log, store, workspace, ledger, outbox, access, channels, close: () => store.close() };
}

export interface AppOptions {
  home: Home;
  settings: Settings;
  log: Log;
  channels: Channel[];
  models: Models;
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

function featuresOf(core: Core, models: Models): Feature[] {
  const { settings, store, outbox } = core;
  const files = fileTools(settings.MULL_MAX_TOOL_RESULT_CHARS);
  const learned = [
    fileSection("AGENT.md", settings.MULL_MAX_MEMORY_CHARS),
    skillsSection,
    fileSection("MEMORY.md", settings.MULL_MAX_MEMORY_CHARS, "(empty)"),
  ];
  return [
    {
      tools: [
        ...files,
        sendFileTool(store, outbox),
        ...(models.speak ? [speakTool(store, outbox, models.speak)] : []),
      ],
      sections: [fileSection("shared/AGENT.md", 4 * settings.MULL_MAX_MEMORY_CHARS), ...learned],
    },
    { commands: memoryCommands(core) },
    evolutionFeature(core, { model: models.review, tools: files, sections: learned }),
    linkFeature(core),
  ];
}

export async function startApp({ home, settings, log, channels, models }: AppOptions): Promise<App> {
  const byName = new Map(channels.map((channel) => [channel.name, channel]));
  const core = await openHome(home, settings, log, byName);
  const command = byName.has("terminal") ? "chat" : "start";
  const release = await core.store.locks.tryAcquire(`mull-${command}`);
  if (!release) {
    await core.close();
    throw new UserError(
      `Another \`mull ${command}\` is already running on ${home.root}. Stop it, or set MULL_HOME to another folder.`,
    );
  }
  const features = featuresOf(core, models);
  const chat = new Chat(core, models, features);

  const every = (pattern: string, ...jobs: (() => Promise<void>)[]) =>
    schedule(
      pattern,
      () => Promise.all(jobs.map((job) => job().catch((err: unknown) => log.error({ err }, "tick failed")))),
      { suppressMissedWarning: true },
    );
  const ticks: ReturnType<typeof every>[] = [];

  const idle = async (): Promise<void> => {
    while (chat.workers.some(({ busy }) => busy > 0))
      await Promise.all(chat.workers.map((workers) => workers.idle()));
  };
  const stop = async (): Promise<void> => {
    await Promise.all([
      ...ticks.map((tick) => tick.destroy()),
      ...features.map((feature) => feature.close?.()),
    ]);
    await Promise.race([idle(), sleep(GRACE_MS, undefined, { ref: false })]);
    await Promise.race([
      Promise.all(chat.workers.map((workers) => workers.close())),
      sleep(GRACE_MS, undefined, { ref: false }),
    ]);
    await Promise.all(channels.map((channel) => channel.stop()));
    await core.close();
    release();
  };

  try {
    await core.ledger
      .recover()
      .catch((err: unknown) => log.error({ err }, "could not finish an interrupted change"));
    const claimCode = command === "start" ? await core.access.offerClaim() : undefined;
    const starts = channels.map((channel) => channel.start(chat.hostFor(channel)));
    // One platform's bad token or slow start must not hold up the others.
    await Promise.any(starts).catch(() => Promise.all(starts));
    // A restart often comes with mended settings, so nothing waits for its retry.
    await chat.wakeDue(Number.POSITIVE_INFINITY);
    ticks.push(
      every(
        "* * * * * *",
        () => chat.wakeDue(),
        ...features.flatMap(({ tick }) => tick ?? []),
        () => core.ledger.recover(),
      ),
      every("17 * * * *", () => chat.prune(), ...features.flatMap(({ tidy }) => tidy ?? [])),
    );
    const greetings = await Promise.all(
      starts.map((start) =>
        start.catch((err: unknown) => {
          log.error({ err }, "a channel did not start");
          return messageOf(err);
        }),
      ),
    );
    if (claimCode)
      greetings.push(`This bot has no owner yet. To become its owner, send it: /claim ${claimCode}`);
    return { greetings, idle, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
