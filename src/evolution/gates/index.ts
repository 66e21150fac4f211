import { type Settings, secretsIn } from "../../base/settings.ts";
import type { Gate } from "../../changes/gate.ts";
import { evolutionModeOf } from "../../chat/propose.ts";
import type { Store } from "../../store/store.ts";
import { secretIn } from "./secrets.ts";

/** These are loaded at the first landing, to keep the start quick. */
const ON_DRAFTS = [
  "withinItsOrigin",
  "noRelearning",
  "noDuplicateLines",
  "noDuplicateSkills",
  "noPoisoning",
  "noCollapse",
  "handWrittenSkillsByProposal",
] as const;

/** The checks on what a model wants to learn. */
export function evolutionGates(store: Store, settings: Settings): Gate[] {
  const noSecrets: Gate = async (candidate) => {
    const reason = candidate.origin !== "reversal" && (await secretIn(candidate, secretsIn(settings)));
    // Final, so that no other gate quotes or records the line.
    return reason ? { refuse: reason, isFinal: true } : undefined;
  };
  const asksFirstIfChosen: Gate = async ({ origin, view: { space } }) => {
    if (origin !== "review" && origin !== "consolidation") return undefined;
    return (await evolutionModeOf(store.db, settings, space)) === "auto"
      ? undefined
      : { hold: "I'm set to ask before I learn." };
  };
  const onDrafts = ON_DRAFTS.map(
    (name): Gate =>
      async (candidate) => {
        // A person chose these, and no model wrote them.
        if (candidate.origin === "reversal" || candidate.origin === "import") return undefined;
        return (await import("./checks.ts"))[name](candidate, store.db);
      },
  );
  return [noSecrets, ...onDrafts, asksFirstIfChosen];
}
