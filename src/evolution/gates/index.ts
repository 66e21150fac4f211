import type { Settings } from "../../base/settings.ts";
import { evolutionModeOf } from "../../chat/propose.ts";
import type { Store } from "../../store/store.ts";
import type { Gate } from "../../workspace/gate.ts";

/** The checks on what a model wants to learn. */
export function evolutionGates(store: Store, settings: Settings): Gate[] {
  const asksFirstIfChosen: Gate = async ({ origin, view: { space } }) => {
    if (origin !== "review" && origin !== "consolidation") return undefined;
    return (await evolutionModeOf(store.db, settings, space)) === "auto"
      ? undefined
      : { hold: "I'm set to ask before I learn." };
  };
  return [asksFirstIfChosen];
}
