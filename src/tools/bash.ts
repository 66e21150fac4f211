import type { Core } from "../chat/core.ts";
import type { Feature } from "../chat/feature.ts";
import type { Draft } from "../workspace/draft.ts";
export type FindSkill = (
  draft: Draft,
  name: string,
) => { name: string; folder: string; env: string[] } | undefined;
export function shellFeature(_core: Core, _findSkill: FindSkill): Feature {
  return {};
}
