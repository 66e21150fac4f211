import type { Core } from "../../chat/core.ts";
import type { Feature } from "../../chat/feature.ts";
import type { Model } from "../../model/model.ts";
export function upkeepFeature(_core: Core, _model: Model): Feature {
  return {};
}
