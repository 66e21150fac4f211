import { Plug } from "lucide-preact";
import type { VNode } from "preact";
import { api } from "../api/client.ts";
import { capitalised } from "../lib/format.ts";
import { useLoad } from "../lib/use-load.ts";
import { Fold, Page } from "../ui/layout.tsx";
import { Badge, Empty, Loaded } from "../ui/states.tsx";

const TONES = { idle: "plain", starting: "warn", connected: "good", failed: "bad" } as const;

export function McpPage(): VNode {
  const servers = useLoad(() => api("mcp"), [], 10_000);
  return (
    <Page title="MCP servers" lead="Outside tools that Mull can call.">
      <Loaded load={servers}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon={Plug} title="No servers yet">
              List them in <code>mull.yaml</code> in Mull's home folder. <code>docs/mcp.md</code> has
              examples.
            </Empty>
          ) : (
            <ul class="card rows">
              {items.map(({ name, transport, state, tools, error }) => (
                <li key={name} class="stack tight">
                  <p class="row">
                    <strong>{name}</strong>
                    <Badge tone={TONES[state]}>{capitalised(state)}</Badge>
                    <span class="small muted push">{transport}</span>
                  </p>
                  {error && <p class="small removed verbatim">{error}</p>}
                  {tools.length > 0 && (
                    <Fold summary={`Tools (${tools.length})`}>
                      <pre class="block">{tools.join("\n")}</pre>
                    </Fold>
                  )}
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Page>
  );
}
