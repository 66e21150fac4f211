import { UserError } from "../base/errors.ts";
import { printable } from "../channels/terminal/format.ts";

export interface Output {
  json?: boolean;
}

/** Prints the data for a script, or else the lines for a person, whose terminal they must not steer. */
export function show({ json }: Output, data: unknown, ...lines: string[]): void {
  console.log(json ? JSON.stringify(data, null, 2) : printable(lines.join("\n")));
}

export function wholeNumber(typed: string, what: string, most: number): number {
  if (/^\d+$/.test(typed) && Number(typed) >= 1 && Number(typed) <= most) return Number(typed);
  throw new UserError(`${what} takes a whole number from 1 to ${most.toLocaleString("en")}.`);
}

/** Lines up columns, with numbers to the right. */
export function table(rows: (string | number)[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => cell.toLocaleString("en")));
  const columns = (rows.at(-1) ?? []).map((last, index) => ({
    isNumber: typeof last === "number",
    width: cells.reduce((most, row) => Math.max(most, row[index]?.length ?? 0), 0),
  }));
  return cells.map((row) =>
    columns
      .map(({ isNumber, width }, index) => (row[index] ?? "")[isNumber ? "padStart" : "padEnd"](width))
      .join("  ")
      .trimEnd(),
  );
}
