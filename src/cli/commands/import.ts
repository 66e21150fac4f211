import { createReadStream, statSync } from "node:fs";
import { createInterface } from "node:readline";
import { messageOf, UserError } from "../../base/errors.ts";
import { bringIn } from "../../changes/bring-in.ts";
import { printable } from "../../channels/terminal/format.ts";
import type { Uses } from "../../chat/core.ts";
import { mayHoldKeys, readAssistantFiles } from "../../memory/import/assistants.ts";
import { importMessages } from "../../memory/import/messages.ts";
import { BUILTIN, OWN, skillKey } from "../../skills/catalogue.ts";
import { findBundles } from "../../skills/install/bundle.ts";
import { foldersByName } from "../../skills/install/place.ts";
import { plural } from "../../text/strings.ts";
import { isInside } from "../../workspace/paths.ts";
import { landAndTell } from "../land.ts";
import { spaceOption } from "../space-option.ts";
import { openCore } from "../with-home.ts";

type Parts = Uses<"settings" | "store" | "workspace" | "ledger" | "outbox">;

const MOST_FAULTS_SHOWN = 50;

export async function importInto(path: string, options: { space: string }): Promise<void> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new UserError(`${path} does not exist.`);
  await using core = await openCore();
  const space = await spaceOption(core, options.space, { mayBeNew: true });
  await (stats.isDirectory() ? importFolder(core, space, path) : importFile(core, space, path, stats.size));
}

async function importFolder(core: Parts, space: string, folder: string): Promise<void> {
  const draft = core.workspace.draft(space);
  const { assistant, asideName, files, skillFiles, leftOut } = await readAssistantFiles(
    folder,
    draft.jail.maxFileBytes,
  );
  const { bundles, problems } = await findBundles(skillFiles, "skills", core.settings, mayHoldKeys);
  const counts = `${plural(files.size, "note")} and ${plural(bundles.length, "skill")}`;

  const taken = new Map([...foldersByName(draft, OWN), ...foldersByName(draft, BUILTIN)]);
  const clashing: string[] = [];
  for (const bundle of bundles) {
    const target = `skills/${bundle.folderName}`;
    if ((taken.get(skillKey(bundle.name)) ?? target) !== target) clashing.push(target);
    for (const [path, file] of bundle.files) files.set(`${target}/${path}`, file);
    leftOut.push(...bundle.leftOut.map((path) => `${target}/${path}: it may hold keys.`));
  }
  bringIn(draft, files, asideName, (path) => clashing.some((target) => isInside(path, target)));

  const aside = draft.list(`knowledge/${asideName}/skills`).map(({ name }) => name);
  const saved = await landAndTell(core, draft, `Imported memory and skills from ${assistant}.`);
  const lines = [
    `Found ${counts} from ${assistant}.`,
    ...[...leftOut, ...problems].map((line) => `Left out: ${line}`),
    ...aside.map((name) => `The name ${name} is taken, so that skill is in knowledge/${asideName}/skills/.`),
    saved,
  ];
  console.log(printable(lines.join("\n")));
}

async function importFile(core: Parts, space: string, path: string, size: number): Promise<void> {
  // A time that names no zone is read in the process's.
  if (core.settings.MULL_TIMEZONE) process.env.TZ = core.settings.MULL_TIMEZONE;
  const faults: string[] = [];
  const { added, known, bad, redacted } = await importMessages(
    core,
    space,
    linesIn(path, size),
    (line, fault) => {
      if (faults.length < MOST_FAULTS_SHOWN) faults.push(`Line ${line}: ${printable(fault)}.`);
    },
  );
  if (added + known + bad === 0) throw new UserError(`${path} is empty.`);
  if (added + known > 0) core.workspace.createSpace(space);
  const already = known > 0 ? ` Skipped ${known.toLocaleString("en")} that it already had.` : "";
  console.log(`Imported ${plural(added, "message")} into ${space}.${already}`);
  if (redacted > 0) console.log(`Left a key or password out of ${plural(redacted, "message")}.`);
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
