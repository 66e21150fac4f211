import { ScrollText } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client.ts";
import type { LogLine } from "../api/types.ts";
import { exactMoment } from "../lib/format.ts";
import { linkTo } from "../lib/route.ts";
import { useLoad } from "../lib/use-load.ts";
import { Choices, SearchField } from "../ui/fields.tsx";
import { Page } from "../ui/layout.tsx";
import { Badge, Empty, Loaded, Notice, type Tone } from "../ui/states.tsx";
import type { PageProps } from "./props.ts";

const LEVELS = [
  ["debug", "All"],
  ["warn", "Warnings"],
  ["error", "Errors"],
] as const;
const TONES: Record<string, Tone> = { warn: "warn", error: "bad", fatal: "bad" };

const fieldsOf = ({ fields }: LogLine): string =>
  Object.entries(fields)
    .filter(([name]) => name !== "pid")
    .map(([name, value]) => `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("  ");

export function LogsPage({ params: { run } }: PageProps): VNode {
  const [level, setLevel] = useState<(typeof LEVELS)[number][0]>("debug");
  const [filter, setFilter] = useState("");
  const log = useLoad(() => api("logs", { query: { level, run } }), [level, run], 5000);
  const matches = (line: LogLine): boolean =>
    `${line.message} ${fieldsOf(line)}`.toLowerCase().includes(filter.trim().toLowerCase());
  const actions = (
    <>
      <SearchField label="Filter these lines" value={filter} onChange={setFilter} />
      <Choices label="Level" options={LEVELS} value={level} onChange={setLevel} />
    </>
  );
  return (
    <Page
      wide
      title="Logs"
      lead="The latest lines, newest first. They hold no message text."
      actions={actions}
    >
      {run && (
        <Notice>
          <p>
            Only run <code>{run}</code>. <a href={linkTo("logs")}>Show everything</a>
          </p>
        </Notice>
      )}
      <Loaded load={log}>
        {({ items }) =>
          items.some(matches) ? (
            <ol class="card rows dense">
              {items.filter(matches).map((line, index) => (
                <li key={index} class="log">
                  <span class="small muted">{exactMoment(line.at)}</span>
                  <Badge tone={TONES[line.level]}>{line.level}</Badge>
                  <div>
                    {line.message}
                    <pre class="muted">{fieldsOf(line)}</pre>
                  </div>
                </li>
              ))}
            </ol>
          ) : (
            <Empty icon={ScrollText} title="No such lines">
              New ones appear here as Mull writes them.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
