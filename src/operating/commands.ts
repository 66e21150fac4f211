import { UserError } from "../base/errors.ts";
import { environmentOf, isSecretSetting } from "../base/settings.ts";
import { inPrivate } from "../chat/commands.ts";
import type { Uses } from "../chat/core.ts";
import type { Command, CommandContext } from "../chat/feature.ts";
import { literal } from "../text/strings.ts";
import { probeModel } from "./probe.ts";
import { changeSettings, describeSettings, type SettingReport, settingNamed } from "./settings.ts";

type Parts = Uses<"settings" | "log" | "workspace">;

/**
 * An owner's chat account may be stolen, so it cannot choose where keys go, who gets in, what needs approval,
 * or how much of the host is in reach. A new setting stays off this list until someone puts it there.
 */
const FROM_CHAT = [
  /^MULL_(\w+_)?MODEL$/,
  /^MULL_(MODEL_API|MODEL_TIMEOUT_SECONDS|SPEECH_VOICE|IDLE_SECONDS|EVOLUTION|TIMEZONE|LOG_LEVEL)$/,
  /^MULL_(APPROVAL_SECONDS|MIN_TASK_SECONDS|MAX_(JOBS|BACKGROUND_TOKENS|REVIEWS_AT_ONCE|\w+_STEPS|\w+_CHARS))$/,
];

function isForChat(name: string): boolean {
  return FROM_CHAT.some((pattern) => pattern.test(name));
}

export function operatingCommands(core: Parts): Command[] {
  return [
    {
      name: "model",
      usage: "[NAME]",
      description: "Show the model, or as an owner change it",
      run: (context) => model(core, context),
    },
    {
      name: "settings",
      usage: "[NAME [VALUE | default]]",
      description: "Show or change the bot's settings",
      ownersOnly: true,
      run: inPrivate(({ args }) => settings(core, args)),
    },
  ];
}

async function model(core: Parts, { args: name, actor }: CommandContext): Promise<string> {
  if (!name) {
    const hint = actor.isOwner ? "\n/model NAME changes it for everyone." : "";
    return `Model: ${literal(core.settings.MULL_MODEL ?? "")}${hint}`;
  }
  if (!actor.isOwner) return "Only an owner can change the model.";
  return change(core, "MULL_MODEL", name);
}

async function settings(core: Parts, args: string): Promise<string> {
  const [, typed, value] = /^([^\s=]+)\s*=?\s*([\s\S]*)$/.exec(args.replace(/^set\s+/i, "")) ?? [];
  const reports = describeSettings(core).filter(({ name }) => isForChat(name));
  if (!typed)
    return `${literal(reports.map(lineOf).join("\n"))}\n\n/settings NAME explains one, and /settings NAME VALUE changes it.`;
  const name = settingNamed(typed);
  const report = reports.find((it) => it.name === name);
  if (!report) {
    const warning = value && isSecretSetting(name) ? " Delete your message, and replace that secret." : "";
    throw new UserError(`${name} can be changed only by the operator, with mull config set.${warning}`);
  }
  if (!value) return literal(`${lineOf(report)}\n${report.description.replaceAll("`", "")}`);
  return change(core, name, value.toLowerCase() === "default" ? null : value);
}

function lineOf({ name, value, source }: SettingReport): string {
  return `${name}: ${value ?? "unset"}${source === "environment" ? " (from the environment)" : ""}`;
}

async function change(core: Parts, name: string, value: string | null): Promise<string> {
  if (environmentOf(core.settings)[name]?.trim())
    throw new UserError(`${name} is set in the bot's environment, which only the operator can change.`);
  // A mistyped name would silence the bot for everyone.
  if (name === "MULL_MODEL" && value) {
    await probeModel({ ...core.settings, MULL_MODEL: value }).catch((error: unknown) => {
      throw error instanceof UserError ? new UserError(`Nothing was changed. ${error.message}`) : error;
    });
  }
  const [saved] = await changeSettings(core, { [name]: value });
  return literal(saved?.effect === "live" && value ? `${name} is now ${value}.` : (saved?.message ?? ""));
}
