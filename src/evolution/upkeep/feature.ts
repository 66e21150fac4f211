import { changeLandedBy } from "../../changes/changes.ts";
import { timeZoneOf } from "../../chat/accounts.ts";
import type { RunParts, Uses } from "../../chat/core.ts";
import type { CommandContext, CommandResult, Feature } from "../../chat/feature.ts";
import { withPatch } from "../../chat/patch.ts";
import { evolutionModeOf } from "../../chat/propose.ts";
import type { Model } from "../../model/model.ts";
import { literal } from "../../text/strings.ts";
import { askForUpkeep, packBusySpaces, replanUpkeep, upkeepRunner } from "./jobs.ts";
import { previewPublication, publish } from "./publish.ts";
import { ownSkill, SKILL_ACTIONS, type SkillAction, setSkillState } from "./skill-life.ts";
import { explain, whyReply } from "./why.ts";

type Parts = RunParts & Uses<"ledger" | "outbox" | "access">;

const TICKS_PER_LOOK = 30;
const SKILL_USAGE = "pin|unpin|archive|restore|publish NAME";

/** The nightly consolidation, the life of learned skills, and /why. */
export function upkeepFeature(core: Parts, model: Model): Feature {
  const { store, settings } = core;
  const runner = upkeepRunner(core, model);
  let ticks = 0;
  return {
    commands: [
      {
        name: "why",
        usage: "TEXT",
        description: "Show where a line of memory or a skill came from",
        run: async ({ conversation, args }) => {
          const zone = await timeZoneOf(store.db, settings, conversation);
          return whyReply(await explain(core, conversation.space, args), zone, conversation.isGroup);
        },
      },
      {
        name: "tidy",
        description: "Tidy my memory and skills now",
        run: async ({ conversation, key }) => {
          if ((await evolutionModeOf(store.db, settings, conversation.space)) === "off")
            return "Evolution is turned off here.";
          await core.outbox.send(conversation, { text: "Tidying…" }, key);
          await askForUpkeep(core, runner, conversation);
          return undefined;
        },
      },
      {
        name: "skill",
        usage: SKILL_USAGE,
        description: "Pin, archive, restore or publish a skill",
        run: (command) => skillCommand(core, command),
      },
    ],
    buttons: {
      publish: async ({ conversation, actor, args, key }) =>
        (await changeLandedBy(store.db, conversation.space, key)) ||
        (await publish(core, conversation, actor, args, key))
          ? undefined
          : "That is published already.",
    },
    tick: async () => {
      if (ticks++ % TICKS_PER_LOOK === 0) await runner.wakeDue();
    },
    followClock: replanUpkeep,
    tidy: () => packBusySpaces(core),
    close: () => runner.workers.close(),
  };
}

async function skillCommand(
  core: Parts,
  { conversation, actor, args, key }: CommandContext,
): Promise<CommandResult> {
  const { space } = conversation;
  const [, verb = "", name = ""] = /^(\S+)\s+(.+)$/s.exec(args) ?? [];
  const action = verb.toLowerCase();
  if (Object.hasOwn(SKILL_ACTIONS, action)) {
    const change =
      (await changeLandedBy(core.store.db, space, key)) ??
      (await setSkillState(core, conversation, name, action as SkillAction, key));
    return change ? undefined : `There is nothing to ${action}: it is that way already.`;
  }
  if (action !== "publish") return literal(`Use /skill ${SKILL_USAGE}`);
  if (!actor.isOwner) return "Only an owner can publish a skill.";
  const preview = previewPublication(core, space, await ownSkill(core, space, name));
  if (preview.files.length === 0) return "That is published already.";
  const question = `Publish ${literal(preview.name)}? Everyone who uses this bot will be able to read and use it.`;
  return {
    ...(await withPatch(question, preview.files, "publish.diff")),
    buttons: [{ label: "Publish", data: `publish:${preview.token}` }],
  };
}
