import type { Core } from "../chat/core.ts";
import type { Feature } from "../chat/feature.ts";
import type { Draft } from "../workspace/draft.ts";
export type FindSkill = (draft: Draft, name: string) => { name: string; folder: string } | undefined;
export function playbookFeature(_core: Core, _findSkill: FindSkill): Feature {
  return {};
}
