import type { Approver } from "../agent/policy.ts";
import type { ToolHook } from "../agent/tool.ts";
import type { Log } from "../base/log.ts";
import type { Settings } from "../base/settings.ts";
import type { Ledger } from "../changes/ledger.ts";
import type { Store } from "../store/store.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Access } from "./access.ts";
import type { Channel } from "./channel.ts";
import type { Outbox } from "./outbox.ts";

/** What every feature builds on. It works without serving any chat, also beside a running bot. */
export interface Core {
  settings: Settings;
  log: Log;
  store: Store;
  workspace: Workspace;
  ledger: Ledger;
  outbox: Outbox;
  access: Access;
  approver: Approver;
  toolHooks: readonly ToolHook[];
  /** The channels that this process serves. */
  channels: ReadonlyMap<string, Channel>;
  close(): Promise<void>;
}

/** The parts of the core that a module asks for. */
export type Uses<Part extends keyof Core> = Pick<Core, Part>;

/** What it takes to start a run. */
export type RunParts = Uses<"settings" | "log" | "store" | "workspace" | "approver" | "toolHooks">;
