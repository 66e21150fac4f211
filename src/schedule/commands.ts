import { knownTimeZoneOf } from "../chat/accounts.ts";
import type { Uses } from "../chat/core.ts";
import type { Command, CommandContext } from "../chat/feature.ts";
import { literal } from "../text/strings.ts";
import { setTimeZone } from "./jobs.ts";
import { lineFor, listFor, timeIn } from "./lines.ts";
import { carryOut } from "./tool.ts";
import { parseZone } from "./zones.ts";

const USAGE = "Change one with `/reminders pause ID`, `/reminders resume ID` or `/reminders delete ID`.";
const MOST_LISTED = 10;

export function scheduleCommands(core: Uses<"settings" | "store">): Command[] {
  return [
    {
      name: "reminders",
      usage: "[pause|resume|delete ID]",
      description: "List and change reminders and scheduled tasks",
      run: (context) => reminders(core, context),
    },
    {
      name: "timezone",
      usage: "[ZONE]",
      description: "Show or set the time zone",
      run: (context) => timezone(core, context),
    },
  ];
}

async function reminders(
  { store, settings }: Uses<"settings" | "store">,
  context: CommandContext,
): Promise<string> {
  const [word, id, more] = context.args.trim().toLowerCase().split(/\s+/);
  if (!word || word === "list") {
    const list = await listFor(store.db, settings, context.conversation.space);
    return list ? `${list}\n\n${USAGE}` : "Nothing is scheduled. Just ask me to remind you of something.";
  }
  const action = (["pause", "resume", "delete"] as const).find((name) => name === word);
  if (!action || !id || more) return USAGE;
  return store.write(({ db }) => carryOut(db, settings, { action, id }, context));
}

async function timezone(
  { store, settings }: Uses<"settings" | "store">,
  { conversation, actor, args }: CommandContext,
): Promise<string> {
  if (!args.trim()) {
    const known = await knownTimeZoneOf(store.db, conversation, actor.account);
    const now = timeIn(Date.now(), known ?? settings.MULL_TIMEZONE);
    return `${known ? "It is" : "I assume it is"} ${now}. To change that, send /timezone with a city, a zone such as Europe/Berlin, or an offset.`;
  }
  if (conversation.isGroup && !actor.isOwner) return "Only an owner can set a group's time zone.";
  const zone = parseZone(args);
  return store.write(async ({ db }) => {
    const kept = await setTimeZone(db, settings, conversation.space, zone);
    const lines = [`Time zone set to ${literal(zone)}. It is now ${timeIn(Date.now(), zone)}.`];
    if (/^UTC[+-]/.test(zone)) lines.push("An offset does not follow clock changes. A city does.");
    if (kept.length > 0)
      lines.push("One-off and interval jobs keep their moment. Tell me if one should move:");
    for (const job of kept.slice(0, MOST_LISTED)) lines.push(`- ${await lineFor(db, settings, job)}`);
    return lines.join("\n");
  });
}
