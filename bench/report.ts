import { median, type Row } from "./suite.ts";

/** `tenfold` is Mull at ten times the size. */
export type Series = "baseline" | "mull" | "openclaw" | "tenfold";
export type Result = Row & Record<Series, number[]>;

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

export function table(results: Result[]): string {
  const peers: Series[] = results.some(({ openclaw }) => openclaw.length > 0) ? ["openclaw"] : [];
  return markdown(
    ["", "Baseline", ...peers.map(() => "OpenClaw"), "Mull", "Ratio", "Target", "Result"],
    results.map((result) => [
      result.label,
      ...(["baseline", ...peers, "mull"] as const).map((series) => summary(result[series])),
      ...verdict(result),
    ]),
  );
}

export function growthTable(results: Result[]): string {
  return markdown(
    ["", "Usual", "Ten times", "Growth"],
    results.map(({ label, mull, tenfold }) => [
      label,
      summary(mull),
      summary(tenfold),
      `${(median(tenfold) / median(mull)).toFixed(1)}×`,
    ]),
  );
}

/** A Markdown table that also reads well on a terminal. */
function markdown(header: string[], rows: string[][]): string {
  const widths = header.map((_, column) => Math.max(...[header, ...rows].map((row) => row[column]!.length)));
  return [header, widths.map((width) => "-".repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column]!)).join(" | ")} |`)
    .join("\n");
}
