import type { ToolHook, ToolResult, ToolUse } from "../agent/tool.ts";
import { failure } from "../agent/tool.ts";
import type { HookConfig, HooksConfig } from "../base/config.ts";
import type { Log } from "../base/log.ts";
import { withoutSecrets } from "../base/secrets.ts";
import { DAY } from "../base/time.ts";
import { findChange } from "../changes/changes.ts";
import type { Gate } from "../changes/gate.ts";
import type { Feature } from "../chat/feature.ts";
import { preference, setPreference } from "../store/preferences.ts";
import type { Store } from "../store/store.ts";
import { decodeText } from "../text/encoding.ts";
import { oneLine } from "../text/strings.ts";
import { type FileChange, type FileVersion, isBinary } from "../workspace/file.ts";

const SOURCE = "the operator's check";

/** The last landing that the `after_change` hooks have been told of. It belongs to no space. */
const CURSOR = ["", "hooks-cursor"] as const;

/** The operator's own commands around tool calls and changes. Each gets one JSON object on standard input. */
export class OperatorHooks implements ToolHook {
  private readonly hooks: HooksConfig;
  private readonly folder: string;
  private readonly store: Store;
  private readonly log: Log;

  constructor(hooks: HooksConfig, folder: string, store: Store, log: Log) {
    this.hooks = hooks;
    this.folder = folder;
    this.store = store;
    this.log = log;
  }

  async before(use: ToolUse): Promise<ToolResult | undefined> {
    const refusal = await this.run("before_tool", () => toolEvent(use), use);
    return refusal ? failure(refusal, SOURCE) : undefined;
  }

  async after(use: ToolUse, { content }: ToolResult): Promise<void> {
    await this.run("after_tool", () => ({ ...toolEvent(use), result: content }), use);
  }

  /** Undo is the person's right, so no hook is asked about it. */
  readonly gate: Gate = async ({ origin, view, files, run, summary, evidence }) => {
    if (origin === "reversal") return undefined;
    const event = (): object => ({
      space: view.space,
      origin,
      run,
      summary,
      evidence,
      files: files.map(fileEvent),
    });
    const refuse = await this.run("before_change", event);
    return refuse === undefined ? undefined : { refuse, source: SOURCE };
  };

  get feature(): Feature {
    return this.hooks.after_change.length > 0 ? { tick: () => this.tellOfChanges() } : {};
  }

  /** Follows the stored landings, so that a change made by another process or before a crash is told too. */
  private async tellOfChanges(): Promise<void> {
    const { db, locks } = this.store;
    const release = await locks.tryAcquire("hooks");
    if (!release) return;
    try {
      const landings = await db
        .selectFrom("landings")
        .innerJoin("changes", "changes.id", "landings.change")
        .select(["landings.id", "landings.space", "change", "kind", "settled", "updated_at"])
        .where("landings.id", ">", Number((await preference(db, ...CURSOR)) ?? 0))
        .where("updated_at", ">", Date.now() - DAY)
        .orderBy("landings.id")
        .limit(100)
        .execute();
      for (const { id, space, change: changeId, kind, settled } of landings) {
        if (!settled) return;
        const change = await findChange(db, space, { id: changeId });
        await this.run("after_change", () => ({ space, action: kind, change }));
        await setPreference(db, ...CURSOR, String(id));
      }
    } finally {
      release();
    }
  }

  /** Resolves with the reason if a "before" hook refuses. */
  private async run(
    event: keyof HooksConfig,
    details: () => object,
    use?: ToolUse,
  ): Promise<string | undefined> {
    for (const hook of this.hooks[event]) {
      if (use && hook.tools && !hook.tools.includes(use.tool.name)) continue;
      const fault = await this.faultOf(hook, JSON.stringify({ event, ...details() }), use?.context.signal);
      if (fault === undefined) continue;
      this.log.warn({ event, run: use?.context.id }, "a hook failed or refused");
      if (event.startsWith("before")) return `The operator's check refused this: ${fault}`;
    }
    return undefined;
  }

  private async faultOf(
    { command, timeout_seconds: seconds }: HookConfig,
    input: string,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    const { runOnHost } = await import("../workspace/shell/host.ts");
    const { exitCode, exceeded, output } = await runOnHost(command, {
      seconds,
      signal,
      input: `${input}\n`,
      folder: this.folder,
    });
    if (exceeded) return `it went over its ${exceeded} limit.`;
    return exitCode === 0 ? undefined : oneLine(withoutSecrets(output), 500) || `it exited with ${exitCode}.`;
  }
}

function toolEvent({ tool, args, context: { space, id, kind, actor } }: ToolUse): object {
  return { space, run: id, kind, account: actor?.account, tool: tool.name, arguments: args };
}

function fileEvent({ path, before, after }: FileChange): object {
  const textOf = (file: FileVersion | undefined): string | null =>
    file && !isBinary(file) ? decodeText(file.bytes) : null;
  return { path, before: textOf(before), after: textOf(after), binary: isBinary(before) || isBinary(after) };
}
