import { createReadStream, statSync } from "node:fs";
import { createInterface } from "node:readline";
import { messageOf, UserError } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { printable } from "../../channels/terminal/format.ts";
import type { Core } from "../../chat/core.ts";
import { importMessages } from "../../memory/import/messages.ts";
import { spaceOption } from "../space-option.ts";
import { withHome } from "../with-home.ts";

const MOST_FAULTS_SHOWN = 50;

export function importInto(path: string, options: { space: string }): Promise<void> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new UserError(`${path} does not exist.`);
  return withHome(async (core) => {
    const space = await spaceOption(core, options.space, { mayBeNew: true });
    await importFile(core, space, path, stats.size);
  });
}

async function importFile(core: Core, space: string, path: string, size: number): Promise<void> {
  // A time that names no zone is read in the process's.
  if (core.settings.MULL_TIMEZONE) process.env.TZ = core.settings.MULL_TIMEZONE;
  const faults: string[] = [];
  const { added, known, bad } = await importMessages(core, space, linesIn(path, size), (line, fault) => {
    if (faults.length < MOST_FAULTS_SHOWN) faults.push(`Line ${line}: ${printable(fault)}.`);
  });
  if (added + known > 0) core.workspace.createSpace(space);
  const already = known > 0 ? ` Skipped ${known.toLocaleString("en")} that it already had.` : "";
  console.log(`Imported ${plural(added, "message")} into ${space}.${already}`);
  if (bad === 0) return;
  const shown = bad > faults.length ? ` (the first ${faults.length} are above)` : "";
  throw new UserError(
    `${faults.join("\n")}\nLeft out ${plural(bad, "line")}${shown}. Mend the file and import it again.`,
  );
}

/** Shows a progress bar on a terminal. */
async function* linesIn(path: string, size: number): AsyncGenerator<Buffer> {
  const bar = process.stdout.isTTY
    ? (await import("@clack/prompts")).progress({ max: size || 1 })
    : undefined;
  bar?.start("Importing");
  // As bytes, since readline would hide a wrong encoding and may split a text at U+2028.
  const input = createReadStream(path, "latin1").on("data", (chunk) => bar?.advance(chunk.length));
  try {
    for await (const line of createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY }))
      yield Buffer.from(line, "latin1");
  } catch (error) {
    throw new UserError(`Cannot read ${path} (${messageOf(error)}).`);
  } finally {
    bar?.clear();
  }
}
