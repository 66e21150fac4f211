import { median, type Row } from "./suite.ts";

export interface Result extends Row {
  baseline: number[];
  mull: number[];
}

function figure(value: number): string {
  return value.toLocaleString("en", { maximumFractionDigits: value < 20 ? 1 : 0 });
}

function summary(samples: number[]): string {
  if (samples.length === 0) return "";
  const [least, most] = [figure(Math.min(...samples)), figure(Math.max(...samples))];
  return least === most ? least : `${figure(median(samples))} (${least}–${most})`;
}

function verdict({ target, baseline, mull }: Result): string[] {
  if (target && "atMost" in target) {
    return ["", figure(target.atMost), median(mull) <= target.atMost ? "met" : "missed"];
  }
  const ratio = median(mull) / median(baseline);
  const shown = baseline.length > 0 ? `${ratio.toFixed(2)}×` : "";
  return target ? [shown, `${target.ratio}×`, ratio <= target.ratio ? "met" : "missed"] : [shown, "", ""];
}

function cells(result: Result): string[] {
  return [result.label, summary(result.baseline), summary(result.mull), ...verdict(result)];
}

/** A Markdown table that also reads well on a terminal. */
export function table(results: Result[]): string {
  const header = ["", "Baseline", "Mull", "Ratio", "Target", "Result"];
  const rows = results.map(cells);
  const widths = header.map((_, column) => Math.max(...[header, ...rows].map((row) => row[column]!.length)));
  return [header, widths.map((width) => "-".repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column]!)).join(" | ")} |`)
    .join("\n");
}
