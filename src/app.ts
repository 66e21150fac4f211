import { setTimeout as sleep } from "node:timers/promises";
import { schedule } from "node-cron";
import { fileSection } from "./agent/prompt.ts";
import { UserError } from "./base/errors.ts";
import type { Home } from "./base/home.ts";
import type { Log } from "./base/log.ts";
import type { Settings } from "./base/settings.ts";
import { SECOND } from "./base/time.ts";
import { Access } from "./chat/access.ts";
import type { Channel } from "./chat/channel.ts";
import { Chat } from "./chat/chat.ts";
import { Outbox } from "./chat/outbox.ts";
import { changeControls } from "./evolution/commands.ts";
import { savedFooter, savedLine } from "./evolution/notes.ts";
import { Scanner } from "./evolution/scanner.ts";
import { Undoer } from "./evolution/undo.ts";
import { undoShortcut } from "./evolution/undo-word.ts";
import { memoryCommands } from "./memory/commands.ts";
import type { Model } from "./model/model.ts";
import { skillsSection } from "./skills/catalogue.ts";
import { builtinSkillsUntouched, skillsStillLoad } from "./skills/gates.ts";
import { openSqliteStore } from "./store/sqlite.ts";
import type { Store } from "./store/store.ts";
import { fileTools } from "./tools/files.ts";
import { sendFileTool } from "./tools/send-file.ts";
import { onlyLearnedFiles } from "./workspace/gate.ts";
import { Ledger } from "./workspace/ledger.ts";
import { prepareHome, Workspace } from "./workspace/workspace.ts";

// The one place where the parts are wired together.

/** What works on a home without serving any chat, also beside a running bot. */
export interface Core {
  settings: Settings;
  log: Log;
  store: Store;
  workspace: Workspace;
  ledger: Ledger;
  outbox: Outbox;
  access: Access;
  close(): Promise<void>;
}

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
  return { settings, log, store, workspace, ledger, outbox, access, close: () => store.close() };
}

export interface AppOptions {
  home: Home;
  settings: Settings;
  log: Log;
  channels: Channel[];
  models: { chat: Model; review: Model };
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

function wire(
  core: Core,
  channels: ReadonlyMap<string, Channel>,
  models: AppOptions["models"],
): { chat: Chat; scanner: Scanner } {
  const { settings, store, ledger, outbox } = core;
  const files = fileTools(settings.MULL_MAX_TOOL_RESULT_CHARS);
  const learned = [
    fileSection("AGENT.md", settings.MULL_MAX_MEMORY_CHARS),
    skillsSection,
    fileSection("MEMORY.md", settings.MULL_MAX_MEMORY_CHARS, "(empty)"),
  ];
  const undoer = new Undoer(store, ledger);
  const changes = changeControls({ ...core, undoer });
  const scanner = new Scanner({ ...core, model: models.review, tools: files, sections: learned });
  const chat = new Chat({
    ...core,
    channels,
    model: models.chat,
    tools: [...files, sendFileTool(store, outbox), undoer.tool()],
    sections: [fileSection("shared/AGENT.md", 4 * settings.MULL_MAX_MEMORY_CHARS), ...learned],
    commands: [...memoryCommands({ ...core, announce: savedLine }), scanner.command, ...changes.commands],
    buttons: changes.buttons,
    shortcuts: [undoShortcut],
    footers: [savedFooter],
    statusLines: [scanner.statusLine],
  });
  return { chat, scanner };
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
  const { chat, scanner } = wire(core, byName, models);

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
    await Promise.all([...ticks.map((tick) => tick.destroy()), scanner.workers.close()]);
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
    const greetings = await Promise.all(channels.map((channel) => channel.start(chat.hostFor(channel))));
    if (claimCode)
      greetings.push(`This bot has no owner yet. To become its owner, send it: /claim ${claimCode}`);
    // A restart often comes with mended settings, so nothing waits for its retry.
    await chat.wakeDue(Number.POSITIVE_INFINITY);
    ticks.push(
      every(
        "* * * * * *",
        () => chat.wakeDue(),
        () => scanner.scan(),
        () => core.ledger.recover(),
      ),
      every("17 * * * *", () => chat.prune()),
    );
    return { greetings, idle, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
