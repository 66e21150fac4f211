import type { Channel, ChannelHost } from "../chat/channel.ts";

/** A channel that can send from a node which does not hold its connection. */
export interface PlatformChannel extends Channel {
  /** Gives it what sending needs of the host, without starting to receive. */
  attach?(host: ChannelHost): void;
}
