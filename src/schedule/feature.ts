import type { Core } from "../chat/core.ts";
import type { Assistant, Feature } from "../chat/feature.ts";
export function scheduleFeature(_core: Core, _assistant: () => Assistant): Feature {
  return {};
}
