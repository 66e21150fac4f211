import { ChartColumn } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client.ts";
import type { UsageDay } from "../api/types.ts";
import { compact, share, shortDate } from "../lib/format.ts";
import { useLoad } from "../lib/use-load.ts";
import { BarChart } from "../ui/bar-chart.tsx";
import { Choices } from "../ui/fields.tsx";
import { Page } from "../ui/layout.tsx";
import { useScope } from "../ui/scope.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import type { PageProps } from "./props.ts";

const PERIODS = [7, 30, 90].map((days) => [days, `${days} days`] as const);

const CHARTS: { title: string; series: [string, string]; valuesOf(day: UsageDay): [number, number] }[] = [
  { title: "Tokens", series: ["Input", "Output"], valuesOf: (day) => [day.input, day.output] },
  {
    title: "Cache hits",
    series: ["Cached", "Not cached"],
    valuesOf: (day) => [day.cached, day.input - day.cached],
  },
  {
    title: "Where tokens went",
    series: ["Chat", "Background"],
    valuesOf: (day) => [day.chat, day.background],
  },
  { title: "Changes", series: ["Kept", "Undone"], valuesOf: (day) => [day.kept, day.undone] },
];

export function UsagePage(props: PageProps): VNode {
  const [isAll, scope] = useScope(props);
  const [days, setDays] = useState(30);
  const query = { days, offset: -new Date().getTimezoneOffset() };
  const usage = useLoad(
    () => api(isAll ? "allUsage" : "usage", { space: props.space, query }),
    [isAll, days],
  );
  return (
    <Page
      wide
      title="Usage"
      lead="What the model was used for, and how much of the learning stayed."
      actions={
        <>
          {scope}
          <Choices label="Period" options={PERIODS} value={days} onChange={setDays} />
        </>
      }
    >
      <Loaded load={usage}>{({ items }) => <Report days={items} />}</Loaded>
    </Page>
  );
}

function Report({ days }: { days: UsageDay[] }): VNode {
  const sum = (field: Exclude<keyof UsageDay, "day">): number =>
    days.reduce((total, day) => total + day[field], 0);
  const tokens = sum("input") + sum("output");
  const changes = sum("kept") + sum("undone");
  if (tokens + changes === 0) {
    return (
      <Empty icon={ChartColumn} title="Nothing used in this period">
        Mull makes no model call while nobody talks.
      </Empty>
    );
  }
  const figures = {
    Tokens: compact(tokens),
    "Input from the cache": share(sum("cached"), sum("input")),
    "In the background": share(sum("background"), tokens),
    "Changes kept": `${sum("kept")} of ${changes}`,
  };
  return (
    <div class="stack">
      <dl class="figures">
        {Object.entries(figures).map(([name, value]) => (
          <div key={name} class="card padded">
            <dt class="small muted">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <div class="charts">
        {CHARTS.map(({ title, series, valuesOf }) => (
          <BarChart
            key={title}
            title={title}
            series={series}
            bars={days.map((day) => ({ label: shortDate(Date.parse(day.day)), values: valuesOf(day) }))}
          />
        ))}
      </div>
    </div>
  );
}
