/** A place where Mull can be spoken to and can answer. */
export interface Address {
  chat: string;
  thread?: string;
}

export interface Sender {
  /** The platform's id, which is the only source of identity. */
  id: string;
  name: string;
}

export type InboundContent =
  | {
      kind: "message";
      /** A command reads `/name arguments`, whatever the platform's own spelling. */
      text: string;
      /** The message that this one answers, by the id that `send` returned if it is Mull's. */
      replyTo?: { id: string; text: string };
      /** Someone else wrote the text. */
      forwarded?: boolean;
    }
  | { kind: "button"; data: string }
  /** Something that Mull cannot read, such as "a sticker". */
  | { kind: "unsupported"; what: string };

export interface Inbound {
  /** The same for every delivery of one event, and unique in the channel, also after a change of bot. */
  id: string;
  address: Address;
  sender: Sender;
  content: InboundContent;
}

export interface Button {
  label: string;
  /** At most 64 bytes. Comes back as a `button` event. */
  data: string;
}

export interface OutgoingFile {
  name: string;
  bytes: Uint8Array;
}

export interface Outgoing {
  /** Markdown in which a line break is a line break. It may come from a model, so nothing in it may ping. */
  text: string;
  buttons?: Button[];
  files?: OutgoingFile[];
}

/** Sends one platform message and returns its id. `nonce` stays the same on a retry, and fits 25 characters. */
export type Part = (nonce: string) => Promise<string>;

/** Shows that a run is at work. It is never the reply itself, and none of its methods throws or waits. */
export interface Preview {
  /** The reply so far, as Markdown. */
  text(markdown: string): void;
  /** The run has ended. Its reply, if any, follows through `parts`. */
  end(): void;
}

export interface CommandSummary {
  name: string;
  description: string;
}

/** What the rest of Mull offers a channel. */
export interface ChannelHost {
  /** Resolves once the events are on disk. Acknowledge the platform only then, and never if it throws. */
  receive(events: Inbound[]): Promise<void>;
  readonly commands: readonly CommandSummary[];
}

export type ChannelHealth = { ok: true } | { ok: false; reason: string };

/** A channel only translates. Ordering, retries, access and commands are written once, in this folder. */
export interface Channel {
  /** The prefix of its accounts, such as `telegram`. */
  readonly name: string;
  /**
   * Starts receiving, and keeps trying by itself while the platform is unreachable.
   * Resolves with a line for the operator, and throws a UserError when the platform refuses the token.
   */
  start(host: ChannelHost): Promise<string>;
  stop(): Promise<void>;
  /** The same message always gives the same parts, so that delivery can resume at the one that failed. */
  parts(address: Address, message: Outgoing): Part[];
  preview(address: Address): Preview;
  /** Whether messages are coming in. Sending may work when this does not. */
  health(): ChannelHealth;
}

/**
 * What a Part throws when it knows more than "try again later".
 * - `wait`: rate-limited for `retryAfterMs`.
 * - `unreachable`: blocked, closed or deleted, so that no retry can work.
 * - `rejected`: the platform will never take this part.
 */
export class DeliveryError extends Error {
  readonly kind: "wait" | "unreachable" | "rejected";
  readonly retryAfterMs: number;

  constructor(kind: DeliveryError["kind"], message: string, retryAfterMs = 0) {
    super(message);
    this.kind = kind;
    this.retryAfterMs = retryAfterMs;
  }
}
