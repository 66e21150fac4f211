import { writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { hasCode, messageOf, UserError } from "../../base/errors.ts";
import { printable } from "../../channels/terminal/format.ts";
import type { Uses } from "../../chat/core.ts";
import { BUILTIN, listSkills, OWN, SHARED, type SkillReport, skillKey } from "../../skills/catalogue.ts";
import type { Bundle, Found } from "../../skills/install/bundle.ts";
import { foldersByName, planPlacements, putInSpace, putInWorkspace } from "../../skills/install/place.ts";
import { readSource } from "../../skills/install/sources.ts";
import { zipOf } from "../../skills/install/zip.ts";
import { oneLine, plural } from "../../text/strings.ts";
import type { Draft } from "../../workspace/draft.ts";
import { landAndTell } from "../land.ts";
import { spaceOption } from "../space-option.ts";
import { openCore } from "../with-home.ts";

type Parts = Uses<"settings" | "workspace" | "ledger" | "outbox">;

interface Options {
  space?: string;
}

/** No space can have this id, so its view holds only what everyone sees. */
const NO_SPACE = ".everyone";

/** `root` is where the command installs and removes. */
async function withSkills(
  { space }: Options,
  work: (core: Parts, draft: Draft, root: string) => Promise<void>,
): Promise<void> {
  await using core = await openCore();
  if (space === undefined) return await work(core, core.workspace.draft(NO_SPACE), SHARED);
  return await work(core, core.workspace.draft(await spaceOption(core, space)), OWN);
}

/** Skills come from strangers, whose text must not steer the operator's terminal. */
function print(line: string): void {
  console.log(printable(line));
}

export function list(options: Options & { json?: boolean }): Promise<void> {
  return withSkills(options, async ({ settings }, draft) => {
    const reports = listSkills(draft, settings);
    if (options.json) return console.log(JSON.stringify(reports, null, 2));
    for (const report of reports)
      print(`${headline(report)}\n  ${oneLine(report.reason ?? report.description, 200)}`);
  });
}

function headline({ name, path, status }: SkillReport): string {
  return `${name} (${path})${status === "ready" ? "" : `: ${status}`}`;
}

export function check(path: string | undefined, options: Options): Promise<void> {
  return withSkills(options, async (core, draft) => {
    if (path !== undefined) {
      const { bundles, problems } = await skillsAt(core, path);
      for (const { name, warnings } of bundles) print([`${name} loads.`, ...warnings].join("\n  "));
      return refuseAny(problems);
    }
    const reports = listSkills(draft, core.settings);
    for (const report of reports) {
      const remarks = [report.reason ?? [], report.warnings].flat();
      if (remarks.length > 0) print([headline(report), ...remarks].join("\n  "));
    }
    const broken = reports.filter(({ status }) => status === "broken").length;
    print(`Checked ${plural(reports.length, "skill")}: ${broken || "none"} broken.`);
    if (broken > 0) process.exitCode = 1;
  });
}

export function add(source: string, options: Options & { force?: boolean }): Promise<void> {
  return withSkills(options, async (core, draft, root) => {
    const { bundles, problems } = await skillsAt(core, source);
    const placements = planPlacements(draft, root, bundles);
    const taken = placements.filter(({ effect }) => effect === "replaces").map(({ bundle }) => bundle);
    if (taken.length > 0 && !options.force)
      throw new UserError(
        `Nothing was installed, because it would replace ${namesOf(taken)}. Add --force to do that.`,
      );

    const fresh = placements.filter(({ effect }) => effect !== "none");
    for (const { folder, bundle } of fresh) {
      if (root === OWN) putInSpace(draft, folder, bundle.files);
      else putInWorkspace(core.workspace.home, folder, bundle.files);
    }
    const summary = `Installed ${namesOf(fresh.map(({ bundle }) => bundle))}.`;
    const saved = root === OWN && fresh.length > 0 && (await landAndTell(core, draft, summary));

    const reasons = new Map(
      listSkills(draft, core.settings).map(({ path, reason }) => [dirname(path), reason]),
    );
    for (const { bundle, folder, effect } of placements) {
      print(
        effect === "none" ? `${bundle.name} is already installed.` : `Installed ${bundle.name} in ${folder}.`,
      );
      printLeftOut(bundle);
      if (reasons.get(folder)) print(`  It cannot be used yet: ${reasons.get(folder)}.`);
    }
    if (saved) print(saved);
    refuseAny(problems);
  });
}

export function remove(name: string, options: Options): Promise<void> {
  return withSkills(options, async (core, draft, root) => {
    const folder = folderOf(draft, [root], name);
    if (!folder) {
      if (folderOf(draft, [SHARED], name))
        throw new UserError(`${name} is everyone's. Remove it without --space.`);
      throw folderOf(draft, [BUILTIN], name)
        ? new UserError(`${name} is built in, and cannot be removed.`)
        : unknown(name);
    }
    if (root === OWN) {
      putInSpace(draft, folder);
      print(await landAndTell(core, draft, `Removed the skill ${oneLine(name, 64)}.`));
    } else putInWorkspace(core.workspace.home, folder);
    print(`Removed ${folder}.`);
  });
}

export function exportZip(name: string, file: string | undefined, options: Options): Promise<void> {
  return withSkills(options, async (core, draft) => {
    const folder = folderOf(draft, [OWN, SHARED, BUILTIN], name);
    if (!folder) throw unknown(name);
    const { bundles, problems } = await skillsAt(core, draft.jail.locate(folder));
    refuseAny(problems);
    for (const bundle of bundles) {
      const target = file ?? `${bundle.folderName}.zip`;
      const zip = await zipOf(bundle.folderName, bundle.files);
      try {
        writeFileSync(target, zip, { flag: "wx" });
      } catch (error) {
        throw new UserError(
          hasCode(error, "EEXIST")
            ? `${target} exists already. Name another file.`
            : `Cannot write ${target} (${messageOf(error)}).`,
        );
      }
      print(`Saved ${bundle.name} as ${target}.`);
      printLeftOut(bundle);
    }
  });
}

async function skillsAt({ settings }: Parts, source: string): Promise<Found> {
  const found = await readSource(source, settings);
  if (found.bundles.length + found.problems.length > 0) return found;
  throw new UserError("That holds no skill. A skill is a folder with a SKILL.md.");
}

function folderOf(draft: Draft, roots: string[], name: string): string | undefined {
  return roots.map((root) => foldersByName(draft, root).get(skillKey(name))).find(Boolean);
}

function unknown(name: string): UserError {
  return new UserError(`There is no skill named ${name}. \`mull skills list\` shows them.`);
}

function namesOf(bundles: Bundle[]): string {
  return oneLine(printable(bundles.map(({ name }) => name).join(", ")), 200);
}

function printLeftOut({ leftOut }: Bundle): void {
  for (const path of leftOut) print(`  Left out ${path}, which may hold keys.`);
}

function refuseAny(problems: string[]): void {
  if (problems.length > 0) throw new UserError(printable(problems.join("\n")));
}
