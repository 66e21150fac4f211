import { setTimeout as sleep } from "node:timers/promises";
import { schedule } from "node-cron";
import { fileSection } from "./agent/prompt.ts";
import { messageOf, UserError } from "./base/errors.ts";
import type { Home } from "./base/home.ts";
import type { Log } from "./base/log.ts";
import type { Settings } from "./base/settings.ts";
import { SECOND } from "./base/time.ts";
import { createWebChannel } from "./channels/web/channel.ts";
import { Access } from "./chat/access.ts";
import { Approvals } from "./chat/approvals.ts";
import type { Channel } from "./chat/channel.ts";
import { Chat } from "./chat/chat.ts";
import type { Core } from "./chat/core.ts";
import { type Assistant, assistantOf, type Feature } from "./chat/feature.ts";
import { linkFeature } from "./chat/link.ts";
import { Outbox } from "./chat/outbox.ts";
import { evolutionFeature } from "./evolution/feature.ts";
import { forgetFeature } from "./evolution/forget/feature.ts";
import { evolutionGates } from "./evolution/gates/index.ts";
import { proposalFeature } from "./evolution/proposals.ts";
import { upkeepFeature } from "./evolution/upkeep/feature.ts";
import { memoryCommands } from "./memory/commands.ts";
import { compactionFeature } from "./memory/compaction.ts";
import { searchFeature } from "./memory/feature.ts";
import type { Models } from "./model/models.ts";
import { operatingFeature } from "./operating/feature.ts";
import { scheduleFeature } from "./schedule/feature.ts";
import { eventsInProcess } from "./server/events.ts";
import { consoleFeature, notForKeys, stepRecorder } from "./server/feature.ts";
import { type Listening, listen } from "./server/listen.ts";
import { skillsFeature } from "./skills/feature.ts";
import { builtinSkillsUntouched, skillsStillLoad } from "./skills/gates.ts";
import { installFeature } from "./skills/install-feature.ts";
import { openSqliteStore } from "./store/sqlite.ts";
import { shellFeature } from "./tools/bash.ts";
import { fileTools } from "./tools/files.ts";
import { type McpFeature, mcpFeature } from "./tools/mcp/feature.ts";
import { sendFileTool } from "./tools/send-file.ts";
import { speakTool } from "./tools/speak.ts";
import { webFeature } from "./tools/web/feature.ts";
import { onlyLearnedFiles } from "./workspace/gate.ts";
import { Ledger } from "./workspace/ledger.ts";
import { prepareHome, Workspace } from "./workspace/workspace.ts";

// The one place where the parts are wired together.

export async function openHome(
  home: Home,
  settings: Settings,
  log: Log,
  channels: ReadonlyMap<string, Channel> = new Map(),
): Promise<Core & { approvals: Approvals }> {
  prepareHome(home);
  const store = await openSqliteStore(home);
  const workspace = new Workspace(home, settings);
  const ledger = new Ledger(
    store,
    workspace,
    [onlyLearnedFiles, builtinSkillsUntouched, skillsStillLoad, ...evolutionGates(store, settings)],
    log,
  );
  const outbox = new Outbox(store, channels, log);
  const access = new Access(store, outbox, settings);
  const approvals = new Approvals({ store, settings, access, outbox });
  return {
    settings,
    log,
    store,
    workspace,
    ledger,
    outbox,
    access,
    toolHooks: [approvals, stepRecorder(store)],
    approvals,
    channels,
    close: () => store.close(),
  };
}

export interface AppOptions {
  home: Home;
  settings: Settings;
  log: Log;
  channels: Channel[];
  models: Models;
  /** Also serve the console, the API and web chat. */
  serve?: boolean;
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

/** Their order is that of the prompt and of the command menu. */
function featuresOf(core: Core & { approvals: Approvals }, models: Models, mcp: McpFeature): Feature[] {
  const { settings, store, outbox } = core;
  const assistant = (): Assistant => assistantOf(models.chat, features);
  const files = fileTools(settings.MULL_MAX_TOOL_RESULT_CHARS);
  const skills = skillsFeature(core);
  const shell = shellFeature(core, skills.find);
  const search = searchFeature(core);
  const learned = [
    fileSection("AGENT.md", settings.MULL_MAX_MEMORY_CHARS),
    skills.section,
    fileSection("MEMORY.md", settings.MULL_MAX_MEMORY_CHARS, "(empty)"),
  ];
  const reviewer = assistantOf(models.review, [{ tools: files, sections: learned }, shell, search, skills]);
  const features: Feature[] = [
    {
      tools: [
        ...files,
        sendFileTool(store, outbox),
        ...(models.speak ? [speakTool(store, outbox, models.speak)] : []),
      ],
      sections: [fileSection("shared/AGENT.md", 4 * settings.MULL_MAX_MEMORY_CHARS), ...learned],
    },
    evolutionFeature(core, reviewer, assistant),
    { commands: memoryCommands(core) },
    search,
    compactionFeature(core, models.review),
    skills,
    installFeature(core),
    scheduleFeature(core, assistant),
    shell,
    webFeature(core),
    mcp,
    proposalFeature(core),
    upkeepFeature(core, models.review),
    forgetFeature(core),
    core.approvals.feature,
    notForKeys(linkFeature(core)),
    consoleFeature(core),
    operatingFeature(core),
  ];
  return features;
}

export async function startApp({ home, settings, log, channels, models, serve }: AppOptions): Promise<App> {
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
  const mcp = mcpFeature(core);
  const features = featuresOf(core, models, mcp);
  const chat = new Chat(core, models, features);

  const every = (pattern: string, ...jobs: (() => Promise<void>)[]) =>
    schedule(
      pattern,
      () => Promise.all(jobs.map((job) => job().catch((err: unknown) => log.error({ err }, "tick failed")))),
      { suppressMissedWarning: true },
    );
  const ticks: ReturnType<typeof every>[] = [];

  let server: Listening | undefined;
  const startServer = async (): Promise<Listening> => {
    const events = eventsInProcess();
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
    await Promise.all([
      ...ticks.map((tick) => tick.destroy()),
      ...features.map((feature) => feature.close?.()),
    ]);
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
    server = serve ? await startServer() : undefined;
    if (server?.isUp === false && channels.length === 0) throw new UserError(server.greeting);
    const claimCode = command === "start" && channels.length > 0 ? await core.access.offerClaim() : undefined;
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
