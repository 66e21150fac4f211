import type { Core } from "../../chat/core.ts";
import type { Feature } from "../../chat/feature.ts";
export function sshFeature(_core: Core): Feature {
  return {};
}
