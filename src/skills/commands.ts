import type { Command } from "../chat/feature.ts";
import { head, literal, oneLine, plural } from "../text/strings.ts";
import { withBaseDir } from "../workspace/base-dir.ts";
import type { Draft } from "../workspace/draft.ts";
import { BUILTIN, isOwn, SHARED, type SkillReport, skillKey } from "./catalogue.ts";
import { type Catalogue, folderOf } from "./library.ts";
import { instructionsIn } from "./parse.ts";

const SECTION_CHARS = 2400;
const GROUPS: [string, (report: SkillReport) => boolean][] = [
  ["This chat's", isOwn],
  ["Shared", ({ path }) => path.startsWith(SHARED)],
  ["Built in", ({ path }) => path.startsWith(BUILTIN)],
];

/** The answer to /skills. `behind` has what to say of copies, by folder. */
export function describeSkills({ reports }: Catalogue, behind: Map<string, string>, filter: string): string {
  const sought = filter.trim().toLowerCase();
  const shown = reports.filter(({ name, description, path }) =>
    `${name} ${description} ${path}`.toLowerCase().includes(sought),
  );
  if (shown.length === 0) return sought ? "No skill matches that." : "There are no skills yet.";
  const ready = shown.filter(({ status }) => status === "ready");
  const fault = (path: string, reason = ""): string =>
    `- ${literal(oneLine(path, 300))}: ${literal(oneLine(reason, 300))}`;
  const faults = (...statuses: SkillReport["status"][]): string[] =>
    shown.filter(({ status }) => statuses.includes(status)).map(({ path, reason }) => fault(path, reason));
  const sections = [
    ...GROUPS.map(([title, belongs]) => readySection(title, ready.filter(belongs))),
    section(
      "Copies",
      shown.flatMap((skill) =>
        behind.has(folderOf(skill)) ? fault(skill.path, behind.get(folderOf(skill))) : [],
      ),
    ),
    section("Broken", faults("broken")),
    section("Unavailable", faults("unavailable")),
    section("Hidden", faults("shadowed")),
  ];
  return [
    ...sections.filter(Boolean),
    `${plural(ready.length, "skill")} ready. Run one with \`/NAME\`, or narrow this list with \`/skills WORD\`.`,
  ].join("\n\n");
}

function readySection(title: string, skills: SkillReport[]): string {
  const names = skills.map(({ name }) => literal(oneLine(name, 64)));
  const lines = skills.map(
    ({ description }, index) => `- ${names[index]}: ${literal(oneLine(description, 80))}`,
  );
  return lines.join("\n").length < SECTION_CHARS ? section(title, lines) : section(title, names, ", ");
}

function section(title: string, items: string[], between = "\n"): string {
  let used = 0;
  const fitting = items.filter((item) => {
    used += item.length + between.length;
    return used <= SECTION_CHARS;
  });
  const more = items.length > fitting.length ? `\n\nand ${items.length - fitting.length} more` : "";
  return items.length > 0 ? `**${title}**\n${fitting.join(between)}${more}` : "";
}

/** `/name args`, which queues a turn that holds the skill. */
export function skillCommand(
  name: string,
  catalogue: Catalogue,
  draft: Draft,
  maxChars: number,
): Command | undefined {
  const key = skillKey(name);
  const skill = catalogue.ready.get(key);
  if (!skill) {
    const report = catalogue.reports.find((other) => skillKey(other.name) === key);
    return (
      report && {
        name,
        description: "",
        run: () => literal(oneLine(`${report.path} cannot be used: ${report.reason}.`, 600)),
      }
    );
  }
  if (!skill.isCommand) return undefined;
  return {
    name,
    description: skill.description,
    run: ({ args, actor, conversation }) => {
      const text = withBaseDir(skill.path, instructionsIn(draft.read(skill.path)?.bytes ?? Buffer.alloc(0)));
      const body =
        text.length > maxChars ? `${head(text, maxChars)}\n[Cut short. Read the file for the rest.]` : text;
      return {
        queue: {
          kind: "message",
          // Only `text` counts as the person's own words, so a skill cannot supply a review's evidence.
          text: `/${name} ${args}`.trim(),
          quoted: `the skill ${skill.name}, which this command runs. Follow it.\n<skill path="${skill.path}">\n${body}\n</skill>`,
          speaker: conversation.isGroup ? actor.name : undefined,
        },
      };
    },
  };
}
