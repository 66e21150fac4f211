import type { Log } from "../base/log.ts";
import { DAY } from "../base/time.ts";
import type { Workers } from "../store/workers.ts";
import { withBasicCommands } from "./basic-commands.ts";
import type { Channel, ChannelHost } from "./channel.ts";
import { Commands } from "./commands.ts";
import type { ButtonHandlers, Command, Footer, Shortcut, StatusLine } from "./feature.ts";
import { conversationsWaiting, isOrder, pruneInbox } from "./inbox.ts";
import type { Outbox } from "./outbox.ts";
import { Reception } from "./reception.ts";
import { Runner } from "./runner.ts";
import { openRuns } from "./runs.ts";
import { pruneOutbox } from "./sent.ts";
import type { TurnParts } from "./turn.ts";

export interface ChatParts extends TurnParts {
  channels: ReadonlyMap<string, Channel>;
  outbox: Outbox;
  commands: readonly Command[];
  buttons: ButtonHandlers;
  shortcuts: readonly Shortcut[];
  footers: readonly Footer[];
  statusLines: readonly StatusLine[];
  log: Log;
}

/** Longer than any platform keeps an event for a second delivery. */
const REMEMBER_EVENTS_MS = 7 * DAY;

/** The message flow: channel → inbox → access → command or agent run → outbox → channel. */
export class Chat {
  private readonly runner: Runner;
  private readonly commands: Commands;
  private readonly reception: Reception;
  private readonly menu: Command[];

  constructor(private readonly parts: ChatParts) {
    this.runner = new Runner(parts);
    const commands = withBasicCommands(
      { ...parts, runner: this.runner, channels: [...parts.channels.values()] },
      parts.commands,
    );
    this.menu = commands.filter(({ hidden }) => !hidden);
    this.commands = new Commands({ ...parts, commands, onDone: (id) => this.runner.workers.wake(id) });
    this.reception = new Reception({
      ...parts,
      isCommand: (name) => this.commands.find(name) !== undefined,
      onAccepted: ({ id }, work) => (isOrder(work) ? this.commands : this.runner).workers.wake(id),
    });
  }

  /** In the order in which work passes through them. */
  get workers(): Workers[] {
    return [this.commands.workers, this.runner.workers, this.parts.outbox.workers];
  }

  hostFor(channel: Channel): ChannelHost {
    return { commands: this.menu, receive: (events) => this.reception.receive(channel.name, events) };
  }

  /** Picks up whatever the store holds that nobody is working on: after a restart, or when a retry is due. */
  async wakeDue(now: number = Date.now()): Promise<void> {
    const { store, channels, outbox } = this.parts;
    const runs = (await openRuns(store.db)).filter(({ channel }) => channels.has(channel));
    const resting = new Set(
      runs.filter(({ retry_at }) => retry_at > now).map(({ conversation }) => conversation),
    );
    const waiting = await conversationsWaiting(store.db, [...channels.keys()]);
    for (const id of waiting) this.commands.workers.wake(id);
    for (const id of [...waiting, ...runs.map(({ conversation }) => conversation)]) {
      if (!resting.has(id) && !this.runner.workers.isBusy(id)) this.runner.workers.wake(id);
    }
    await outbox.wakeDue();
  }

  async prune(): Promise<void> {
    await pruneInbox(this.parts.store.db, Date.now() - REMEMBER_EVENTS_MS);
    await pruneOutbox(this.parts.store.db, Date.now() - REMEMBER_EVENTS_MS);
  }
}
