import type { VNode } from "preact";
import { compact, count } from "../lib/format.ts";
import { Fold } from "./layout.tsx";

interface Props {
  title: string;
  /** The names of the two parts of each bar, from the bottom. */
  series: [string, string];
  bars: { label: string; values: [number, number] }[];
}

const percent = (fraction: number): string => `${fraction * 100}%`;

/** A round number at or above `highest` whose half is whole. */
function topOf(highest: number): number {
  const half = Math.max(1, highest / 2);
  const step = 10 ** Math.floor(Math.log10(half));
  return Math.ceil(half / step) * step * 2;
}

/** Positions are percentages, so the chart fits any width while its text keeps its size. */
export function BarChart({ title, series, bars }: Props): VNode {
  const top = topOf(Math.max(...bars.map(({ values }) => values[0] + values[1])));
  const slot = 1 / bars.length;
  return (
    <section class="card padded stack tight">
      <div class="row">
        <h2>{title}</h2>
        <div class="row push">
          {series.map((name, part) => (
            <span key={name} class={`legend small muted series-${part}`}>
              {name}
            </span>
          ))}
        </div>
      </div>
      <div class="plot">
        <svg class="chart" role="img" aria-label={`${title}, by day. The numbers follow.`}>
          {[0, 0.5, 1].map((level) => (
            <g key={level}>
              <line x1="0" x2="100%" y1={percent(1 - level)} y2={percent(1 - level)} />
              <text x="-8" y={percent(1 - level)} dy="4" text-anchor="end">
                {compact(top * level)}
              </text>
            </g>
          ))}
          {bars.flatMap(({ label, values }, index) =>
            values.map((value, part) => (
              <rect
                key={`${label} ${part}`}
                class={`series-${part}`}
                rx="1.5"
                x={percent((index + 0.15) * slot)}
                width={percent(0.7 * slot)}
                y={percent(1 - (value + part * values[0]) / top)}
                height={percent(value / top)}
              >
                <title>{`${label}, ${series[part]}: ${count(value)}`}</title>
              </rect>
            )),
          )}
          <text y="100%" dy="18">
            {bars[0]?.label}
          </text>
          <text x="100%" y="100%" dy="18" text-anchor="end">
            {bars.at(-1)?.label}
          </text>
        </svg>
      </div>
      <Fold summary="Numbers">
        <table class="numbers">
          <thead>
            <tr>
              {["Day", ...series].map((name) => (
                <th key={name}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {bars.map(({ label, values }) => (
              <tr key={label}>
                <th scope="row">{label}</th>
                <td>{count(values[0])}</td>
                <td>{count(values[1])}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Fold>
    </section>
  );
}
