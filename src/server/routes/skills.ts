import { dirname } from "node:path";
import type { Uses } from "../../chat/core.ts";
import { listSkills, OWN } from "../../skills/catalogue.ts";
import { findBundles } from "../../skills/install/bundle.ts";
import { planPlacements, putInSpace } from "../../skills/install/place.ts";
import { filesInZip } from "../../skills/install/zip.ts";
import { type Handlers, refuse } from "../handler.ts";
import { save } from "../saving.ts";

export function skillHandlers(
  core: Uses<"settings" | "workspace" | "ledger" | "outbox">,
): Handlers<"skills" | "installSkills"> {
  const { workspace, settings } = core;
  return {
    skills: ({ space }) => ({ items: listSkills(workspace.draft(space), settings) }),

    async installSkills({ caller, space, query, body }) {
      const { bundles, problems } = await findBundles(await filesInZip(body), "skill", settings);
      if (bundles.length === 0)
        refuse(400, problems.join("\n") || "That holds no skill. A skill is a folder with a SKILL.md.");
      const draft = workspace.draft(space);
      const placements = planPlacements(draft, OWN, bundles);
      const taken = placements.filter(({ effect }) => effect === "replaces").map(({ bundle }) => bundle.name);
      if (taken.length > 0 && !query.replace) refuse(409, `That would replace ${taken.join(", ")}.`);

      for (const { folder, bundle } of placements) putInSpace(draft, folder, bundle.files);
      const summary = `Installed ${bundles.map(({ name }) => name).join(", ")}.`;
      const change = await save(core, caller, draft, summary);
      const folders = new Set(placements.map(({ folder }) => folder));
      const leftOut = bundles.flatMap((bundle) =>
        bundle.leftOut.map((path) => `Left out ${path}, which may hold keys.`),
      );
      return {
        change,
        skills: listSkills(workspace.draft(space), settings).filter(({ path }) => folders.has(dirname(path))),
        problems: [...problems, ...leftOut],
      };
    },
  };
}
