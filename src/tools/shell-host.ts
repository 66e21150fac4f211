import * as z from "zod";
import { defineTool } from "../agent/tool.ts";
import { secretsIn } from "../base/settings.ts";
import { loadConversation } from "../chat/conversations.ts";
import type { Core } from "../chat/core.ts";
import type { Feature } from "../chat/feature.ts";
import type { Draft } from "../workspace/draft.ts";
import { reportOf } from "./shell-report.ts";

export function hostShellFeature({ settings, store }: Core): Feature {
  if (settings.MULL_HOST_SHELL !== "on") return {};
  // `isOffered` cannot wait for the store, so each run is judged as it starts and known by its draft.
  const trusted = new WeakSet<Draft>();
  return {
    contexts: [
      async ({ kind, actor, conversation, draft }) => {
        if (kind === "chat" && actor?.isOwner && !(await loadConversation(store.db, conversation)).isGroup)
          trusted.add(draft);
        return undefined;
      },
    ],
    tools: [
      defineTool({
        name: "host_shell",
        description: "Run a command on the host, outside the sandbox. Each needs approval, so prefer bash.",
        parameters: z.object({ command: z.string() }),
        repeatable: false,
        isOffered: ({ draft }) => trusted.has(draft),
        risk: () => ({ reason: "It runs on the host, outside the jail.", needsOwner: true }),
        async run({ command }, { signal }) {
          const { runOnHost } = await import("../workspace/shell/host.ts");
          const result = await runOnHost(command, { seconds: settings.MULL_MAX_SHELL_SECONDS, signal });
          return reportOf(result, settings, secretsIn(settings));
        },
      }),
    ],
  };
}
