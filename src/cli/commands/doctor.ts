import { findHome } from "../../base/home.ts";
import { plural } from "../../text/strings.ts";
import { examine, type Finding } from "../checks.ts";
import { type Output, show } from "../output.ts";

function lineOf({ status, name, detail, fix }: Finding): string {
  const text = [`${name}: ${detail}`, ...(fix ? [`Fix: ${fix}`] : [])].join("\n");
  return `${status.padEnd(8)} ${text.replaceAll("\n", `\n${" ".repeat(9)}`)}`;
}

export async function doctor(options: Output & { repair?: boolean }): Promise<void> {
  const checks: Finding[] = [];
  const report = (finding: Finding): void => {
    checks.push(finding);
    if (!options.json) show(options, finding, lineOf(finding));
  };
  await examine(findHome(), report, options);
  const faults = checks.filter(({ status }) => status === "fault").length;
  show(
    options,
    { ok: faults === 0, checks },
    `\nFound ${faults > 0 ? plural(faults, "fault") : "no fault"}.`,
  );
  if (faults > 0) process.exitCode = 1;
}
