import type { Uses } from "../chat/core.ts";
import type { Feature } from "../chat/feature.ts";

/** A second upload of the same name is saved as SKILL-2.md, and some clients call a skill's zip NAME.skill. */
const MAY_BE_SKILL = /\/skill(-\d+|_\d+)*\.md$|\.(zip|skill)$/i;

/** Offers to install a skill that is sent in chat. */
export function installFeature(
  core: Uses<"settings" | "store" | "workspace" | "ledger" | "outbox">,
): Feature {
  const offers = (): Promise<typeof import("./install/offers.ts")> => import("./install/offers.ts");
  return {
    async onUpload(tx, conversation, account, path) {
      if (MAY_BE_SKILL.test(path)) await (await offers()).offerInstall(core, tx, conversation, account, path);
    },
    buttons: {
      install: async (context) => (await offers()).acceptOffer(core, context),
      "no-install": async (context) => (await offers()).declineOffer(core, context),
    },
  };
}
