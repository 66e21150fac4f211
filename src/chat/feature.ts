import type { PromptSection } from "../agent/prompt.ts";
import type { Actor, RunScope, Tool } from "../agent/tool.ts";
import type { ToolSet } from "../agent/toolbox.ts";
import type { Model } from "../model/model.ts";
import type { Db, Tx } from "../store/store.ts";
import type { CommandSummary, InboundContent, Outgoing } from "./channel.ts";
import type { Conversation } from "./conversations.ts";
import type { Turn } from "./inbox.ts";
import type { StoredMessage } from "./messages.ts";
import type { Run } from "./runs.ts";

/** The ways in which a feature takes part in a chat. `app.ts` lists the features. */
export interface Feature {
  commands?: Command[];
  buttons?: ButtonHandlers;
  shortcuts?: Shortcut[];
  /** A command that depends on the space, such as a skill's. */
  findCommand?(name: string, space: string): Command | undefined;
  tools?: Tool[];
  toolSets?: ToolSet[];
  sections?: PromptSection[];
  contexts?: TurnContext[];
  summarise?: Summarise;
  /** For /stop: ends the feature's own work in a conversation and says so, or resolves with false. */
  stop?(conversation: Conversation): Promise<boolean>;
  /** Runs in the transaction that records an attachment as saved under `path`. */
  onUpload?(tx: Tx, conversation: Conversation, account: string, path: string): Promise<void>;
  footers?: Footer[];
  statusLines?: StatusLine[];
  /** Called every second, to start stored work that is due. */
  tick?(): Promise<void>;
  /** Called at the start and after the clock has jumped, to correct the stored times that it waits for. */
  followClock?(db: Db): Promise<unknown>;
  /** Called every hour. */
  tidy?(): Promise<void>;
  close?(): Promise<void>;
}

/** What the features together make of the model. */
export interface Assistant {
  model: Model;
  tools: readonly Tool[];
  toolSets: readonly ToolSet[];
  sections: readonly PromptSection[];
  contexts: readonly TurnContext[];
}

export function assistantOf(model: Model, features: readonly Feature[]): Assistant {
  return {
    model,
    tools: features.flatMap(({ tools = [] }) => tools),
    toolSets: features.flatMap(({ toolSets = [] }) => toolSets),
    sections: features.flatMap(({ sections = [] }) => sections),
    contexts: features.flatMap(({ contexts = [] }) => contexts),
  };
}

/** Text for one run, which goes after the request and so leaves the cached prefix alone. It is on every reply's path. */
export type TurnContext = (
  scope: RunScope,
  request: string,
) => string | undefined | Promise<string | undefined>;

/** Sums up the messages that are about to leave the prompt, in at most `limit` characters. It does not fail. */
export type Summarise = (scope: RunScope, leaving: StoredMessage[], limit: number) => Promise<string>;

export interface Reply extends Outgoing {
  /** What it is about, so that a one-word answer to it can be understood. */
  subject?: string;
  /** It is delivered even to a chat that has no access, where anything else waits. */
  needsNoAccess?: boolean;
}

export interface CommandContext {
  conversation: Conversation;
  actor: Actor;
  args: string;
  /** The same when the command is repeated after a crash. Use it to make an effect happen once. */
  key: string;
  /** Its place in the inbox, among the conversation's messages. */
  position: number;
  /** Fires when the person has lost access. */
  signal: AbortSignal;
}

/** A string is Markdown. `queue` is work for the agent, which takes the command's place among the messages. */
export type CommandResult = string | Reply | { reply?: string; queue: Turn } | undefined;

/** A UserError that it throws is the answer. */
export type Handler = (context: CommandContext) => CommandResult | Promise<CommandResult>;

/** Answered by code, at once, also while a run is going on. */
export interface Command extends CommandSummary {
  /** Its arguments, such as `[N]`. */
  usage?: string;
  ownersOnly?: boolean;
  /** Left out of menus and /help. */
  hidden?: boolean;
  run: Handler;
}

/** A button whose data is `name:args` goes to the handler of that name. */
export type ButtonHandlers = Record<string, Handler>;

/** Recognises a plain message that stands for a button, and returns that button's data. */
export type Shortcut = (
  db: Db,
  conversation: Conversation,
  message: Extract<InboundContent, { kind: "message" }>,
) => Promise<string | undefined>;

/** A line that code adds under a run's reply, and to the history. */
export type Footer = (db: Db, run: Run) => Promise<Reply[]>;

/** A line of /status. */
export type StatusLine = (context: CommandContext) => Promise<string | undefined>;
