import { basename, dirname } from "node:path";
import { UserError } from "../base/errors.ts";
import type { Gate } from "../changes/gate.ts";
import { isSkillFile } from "../workspace/paths.ts";

export function isPlaybookFile(name: string): boolean {
  return /^playbook\.ya?ml$/i.test(name);
}

/** Only a file beside a SKILL.md is a playbook. An import may bring another program's, such as Ansible's. */
export const playbooksStillLoad: Gate = async ({ origin, files, view }) => {
  if (origin === "reversal" || origin === "import") return undefined;
  for (const { path, after } of files) {
    if (!after || !path.startsWith("skills/") || !isPlaybookFile(basename(path))) continue;
    if (!view.list(dirname(path)).some(({ name }) => isSkillFile(name))) continue;
    const { parsePlaybook } = await import("./parse.ts");
    try {
      parsePlaybook(after.bytes, path);
    } catch (error) {
      if (error instanceof UserError) return { refuse: error.message };
      throw error;
    }
  }
  return undefined;
};
