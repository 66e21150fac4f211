import type { Core } from "../chat/core.ts";
import type { McpState } from "../tools/mcp/server.ts";
import type { LiveEvents } from "./events.ts";
import type { WebChannel } from "./web-messages.ts";

/** What the routes need of the running bot. */
export interface Services {
  core: Core;
  web: WebChannel;
  events: LiveEvents;
  mcpStates(): McpState[];
  /** Runs when Mull stops, before the store closes. */
  onClose(close: () => void): void;
}
