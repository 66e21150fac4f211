import type { CallToolResult, Tool as ServerTool } from "@modelcontextprotocol/client";
import { TaskCancelledError, TimeoutStrategy, timeout } from "cockatiel";
import type { McpServerConfig } from "../../base/config/mcp.ts";
import { UserError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { backOff, MINUTE, SECOND } from "../../base/time.ts";
import type { Connection, Trouble } from "./connection.ts";

export interface McpState {
  name: string;
  transport: "stdio" | "http";
  state: "idle" | "starting" | "connected" | "failed";
  /** The server's own names for them. Empty until it has been used. */
  tools: string[];
  /** Why it failed, and what it last printed. For owners only. */
  error?: string;
}

export interface Timing {
  /** How long after a start began anyone still waits for it. The start itself goes on. */
  patienceMs: number;
  idleMs: number;
  firstRetryMs: number;
}

const TIMING: Timing = { patienceMs: 10 * SECOND, idleMs: 10 * MINUTE, firstRetryMs: 5 * SECOND };
const LONGEST_RETRY_MS = 5 * MINUTE;

/** Keeps a server connected while it is in use. Every failure is a UserError. */
export class McpServer {
  private connection: Connection | undefined;
  private starting: { done: Promise<Connection>; since: number } | undefined;
  private latest: Connection | undefined;
  private failure: { reason: string; output: string; retryAt: number } | undefined;
  private failedStarts = 0;
  private calls = 0;
  private usedAt = 0;
  private isShutDown = false;
  private readonly closings = new Set<Promise<void>>();
  readonly name: string;
  readonly config: McpServerConfig;
  private readonly folder: string;
  private readonly log: Log;
  private readonly timing: Timing;

  constructor(name: string, config: McpServerConfig, folder: string, log: Log, timing: Timing = TIMING) {
    this.name = name;
    this.config = config;
    this.folder = folder;
    this.log = log;
    this.timing = timing;
  }

  /** As last listed, also while it is not connected. */
  get tools(): ServerTool[] {
    return (this.latest?.tools ?? []).filter(({ name }) => this.config.tools?.includes(name) ?? true);
  }

  state(): McpState {
    const { failure } = this;
    const atRest = failure ? "failed" : "idle";
    return {
      name: this.name,
      transport: this.config.url ? "http" : "stdio",
      state: this.starting ? "starting" : this.connection ? "connected" : atRest,
      tools: this.tools.map(({ name }) => name),
      error: failure && [failure.reason, failure.output].filter(Boolean).join(". It printed: "),
    };
  }

  async connect(signal: AbortSignal): Promise<Connection> {
    this.usedAt = Date.now();
    if (this.connection && !this.starting) return this.connection;
    if (this.failure && this.failure.retryAt > performance.now()) throw this.unavailable();
    this.starting ??= {
      since: Date.now(),
      done: this.start().finally(() => {
        this.starting = undefined;
      }),
    };
    const { done, since } = this.starting;
    const patience = timeout(
      Math.max(since + this.timing.patienceMs - Date.now(), 1),
      TimeoutStrategy.Aggressive,
    );
    return patience
      .execute(() => done, signal)
      .catch((error: unknown) => {
        signal.throwIfAborted();
        throw error instanceof TaskCancelledError
          ? this.fault("has not finished starting. Try again later")
          : error;
      });
  }

  async call(
    tool: string,
    args: Record<string, unknown>,
    signal: AbortSignal,
    mayRetry = true,
  ): Promise<CallToolResult> {
    const connection = await this.connect(signal);
    this.calls++;
    try {
      return await connection.call(tool, args, signal);
    } catch (error) {
      signal.throwIfAborted();
      const trouble = connection.explain(error);
      if (connection.isRefusal(error)) throw this.fault(describe(trouble));
      const isStale = connection.isStale(error);
      // Other chats' calls on this connection may yet succeed.
      if (isStale || this.calls === 1) this.lose(connection, trouble);
      if (isStale && mayRetry) return await this.call(tool, args, signal, false);
      throw this.fault(`${describe(trouble)}. Whether the call took effect is unknown`);
    } finally {
      this.calls--;
      this.usedAt = Date.now();
    }
  }

  closeIfIdle(): void {
    if (!this.starting && this.calls === 0 && Date.now() - this.usedAt >= this.timing.idleMs)
      this.disconnect();
  }

  async shutDown(): Promise<void> {
    this.isShutDown = true;
    this.disconnect();
    await Promise.all(this.closings);
  }

  private async start(): Promise<Connection> {
    const { Connection } = await import("./connection.ts");
    if (this.isShutDown) throw this.fault("is closed, because Mull is stopping");
    const connection = new Connection(this.config, this.folder);
    this.connection = connection;
    try {
      await connection.open(() => this.lose(connection, { what: "stopped" }));
    } catch (error) {
      const wait = backOff(++this.failedStarts, this.timing.firstRetryMs, LONGEST_RETRY_MS);
      this.lose(connection, connection.explain(error), wait);
      throw this.unavailable();
    }
    this.latest = connection;
    this.failure = undefined;
    this.failedStarts = 0;
    this.usedAt = Date.now();
    return connection;
  }

  private lose(connection: Connection, trouble: Trouble, wait = 0): void {
    if (connection !== this.connection) return;
    this.failure = {
      reason: describe(trouble),
      output: connection.latestOutput(),
      retryAt: performance.now() + wait,
    };
    // The server's words may quote a message, so they are left to /status.
    this.log.warn({ server: this.name }, `MCP server ${this.name} ${trouble.what}`);
    this.disconnect();
  }

  private disconnect(): void {
    const { connection } = this;
    if (!connection) return;
    this.connection = undefined;
    const closing: Promise<void> = connection.close().finally(() => this.closings.delete(closing));
    this.closings.add(closing);
  }

  private unavailable(): UserError {
    const { reason = "is closed", retryAt = 0 } = this.failure ?? {};
    const seconds = Math.max(Math.ceil((retryAt - performance.now()) / SECOND), 1);
    return this.fault(`${reason}. It can be tried again in ${seconds} s`);
  }

  private fault(what: string): UserError {
    return new UserError(`the MCP server ${this.name} ${what}.`);
  }
}

function describe({ what, detail }: Trouble): string {
  return detail === undefined ? what : `${what}: ${detail}`;
}
