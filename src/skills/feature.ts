import type { PromptSection } from "../agent/prompt.ts";
import type { Core } from "../chat/core.ts";
import type { Feature } from "../chat/feature.ts";
import type { Draft } from "../workspace/draft.ts";
import { listSkills } from "./catalogue.ts";

export interface Skills extends Feature {
  /** The catalogue, for the prompts of chats and reviews. */
  section: PromptSection;
  /** A usable skill's folder as tools see it, and the environment variables that it requires. */
  find(draft: Draft, name: string): { name: string; folder: string; env: string[] } | undefined;
}

export function skillsFeature(core: Core): Skills {
  return {
    section: (draft) =>
      listSkills(draft, core.settings)
        .map(({ name, path, description }) => `- ${name} (${path}): ${description}`)
        .join("\n"),
    find: () => undefined,
  };
}
