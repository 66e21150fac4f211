import { median, type Row } from "./suite.ts";

/** `tenfold` is Mull at ten times the size, and `before` is another build of it. */
export type Series = "baseline" | "before" | "mull" | "openclaw" | "tenfold";
export type Result = Row & Record<Series, number[]>;

const TITLES = { openclaw: "OpenClaw", before: "Before" };

function measured(results: Result[], ...optional: (keyof typeof TITLES)[]): (keyof typeof TITLES)[] {
  return optional.filter((series) => results.some((result) => result[series].length > 0));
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

export function table(results: Result[]): string {
  const peers = measured(results, "openclaw", "before");
  return markdown(
    ["", "Baseline", ...peers.map((series) => TITLES[series]), "Mull", "Ratio", "Target", "Result"],
    results.map((result) => [
      result.label,
      ...(["baseline", ...peers, "mull"] as const).map((series) => summary(result[series])),
      ...verdict(result),
    ]),
  );
}

export function growthTable(results: Result[]): string {
  const peers = measured(results, "before");
  return markdown(
    ["", ...peers.map((series) => TITLES[series]), "Usual", "Ten times", "Growth"],
    results.map(({ label, before, mull, tenfold }) => [
      label,
      ...peers.map(() => summary(before)),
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
