import { DAY } from "../base/time.ts";
import type { Models } from "../model/models.ts";
import { modelSettingsKey } from "../model/settings-key.ts";
import type { Workers } from "../store/workers.ts";
import { withBasicCommands } from "./basic-commands.ts";
import { bookmarkOf, setBookmark } from "./bookmarks.ts";
import { savedFooter } from "./change-lines.ts";
import type { Channel, ChannelHost } from "./channel.ts";
import { Commands } from "./commands.ts";
import { knownChats } from "./conversations.ts";
import type { Core } from "./core.ts";
import { assistantOf, type Command, type Feature } from "./feature.ts";
import { conversationsWaiting, isInteraction, pruneInbox } from "./inbox.ts";
import { createReception, type Receive } from "./reception.ts";
import { Runner } from "./runner.ts";
import { openRuns } from "./runs.ts";
import { pruneOutbox } from "./sent.ts";

/** Longer than any platform keeps an event for a second delivery. */
const REMEMBER_EVENTS_MS = 7 * DAY;

/** The message flow: channel → inbox → access → command or agent run → outbox → channel. */
export class Chat {
  private readonly runner: Runner;
  private readonly commands: Commands;
  private readonly receive: Receive;
  private readonly menu: Command[];
  private readonly core: Core;
  private modelSettings?: string;

  constructor(core: Core, { chat: model, transcribe }: Models, features: readonly Feature[]) {
    this.core = core;
    this.runner = new Runner({
      ...core,
      ...assistantOf(model, features),
      transcribe,
      stoppers: features.flatMap(({ stop }) => stop ?? []),
      summarise: features.find(({ summarise }) => summarise)?.summarise,
      uploadHandlers: features.flatMap(({ onUpload }) => onUpload ?? []),
      footers: [savedFooter, ...features.flatMap(({ footers = [] }) => footers)],
    });
    const statusLines = features.flatMap(({ statusLines = [] }) => statusLines);
    const commands = withBasicCommands(
      { ...core, model, runner: this.runner, statusLines },
      features.flatMap(({ commands = [] }) => commands),
    );
    this.menu = commands.filter(({ hidden }) => !hidden);
    this.commands = new Commands({
      ...core,
      commands,
      buttons: Object.assign({}, ...features.map(({ buttons }) => buttons)),
      finders: features.flatMap(({ findCommand }) => findCommand ?? []),
      onDone: (id) => this.runner.workers.wake(id),
    });
    this.receive = createReception({
      ...core,
      shortcuts: features.flatMap(({ shortcuts = [] }) => shortcuts),
      isCommand: (name, space) => this.commands.find(name, space) !== undefined,
      onAccepted: ({ id }, work) => (isInteraction(work) ? this.commands : this.runner).workers.wake(id),
    });
  }

  /** In the order in which work passes through them. */
  get workers(): Workers[] {
    return [this.commands.workers, this.runner.workers, this.core.outbox.workers];
  }

  hostFor(channel: Channel): ChannelHost {
    return {
      commands: this.menu,
      receive: (events) => this.receive(channel, events),
      knownChats: (limit) => knownChats(this.core.store.db, channel.name, limit),
      bookmark: () => bookmarkOf(this.core.store.db, channel.name),
      setBookmark: (at) => this.core.store.write(({ db }) => setBookmark(db, channel.name, at)),
    };
  }

  /** Picks up whatever the store holds that nobody is working on: after a restart, or when a retry is due. */
  async wakeDue(): Promise<void> {
    const { store, channels, outbox, settings } = this.core;
    // A start or a change may have mended the model's settings, so then nothing waits for its retry.
    const key = modelSettingsKey(settings);
    const now = key === this.modelSettings ? Date.now() : Number.POSITIVE_INFINITY;
    this.modelSettings = key;
    const runs = (await openRuns(store.db)).filter(({ channel }) => channels.has(channel));
    const resting = new Set(
      runs.filter(({ retry_at }) => retry_at > now).map(({ conversation }) => conversation),
    );
    const waiting = await conversationsWaiting(store.db, channels);
    if (waiting.length > 0)
      await this.commands.workers.wakeIdle(
        await conversationsWaiting(store.db, channels, { beyondMessages: true }),
      );
    const unfinished = new Set([...waiting, ...runs.map(({ conversation }) => conversation)]);
    await this.runner.workers.wakeIdle([...unfinished].filter((id) => !resting.has(id)));
    await outbox.wakeDue();
  }

  async prune(): Promise<void> {
    await pruneInbox(this.core.store.db, Date.now() - REMEMBER_EVENTS_MS);
    await pruneOutbox(this.core.store.db, Date.now() - REMEMBER_EVENTS_MS);
  }
}
