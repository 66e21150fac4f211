import { ApplicationCommandOptionType, InteractionContextType } from "discord.js";
import type { CommandSummary } from "../../chat/channel.ts";
import { oneLine } from "../../text/strings.ts";

/** Of a command's options, and of an option's choices. */
const MAX_ENTRIES = 25;
/** The subcommand that holds the commands for which there is no room. */
export const MORE = "more";
/** These always get a subcommand of their own, wherever they stand in the list. */
const EVERYDAY = new Set(
  "undo redo history diff why review memory remember forget skills reminders timezone new stop status model link export help".split(
    " ",
  ),
);

const { String: TEXT, Subcommand: SUBCOMMAND } = ApplicationCommandOptionType;
const TEXT_OPTION = { type: TEXT, name: "text", description: "What follows the command, if anything" };

function moreOf(commands: readonly CommandSummary[]): object {
  const choices = commands.map(({ name, description }) => ({
    name: oneLine(`${name}: ${description}`, 100),
    value: name,
  }));
  const command = { type: TEXT, name: "command", description: "Which command", required: true };
  return {
    type: SUBCOMMAND,
    name: MORE,
    description: oneLine(commands.map(({ name }) => name).join(", "), 100),
    options: [{ ...command, ...(choices.length <= MAX_ENTRIES && { choices }) }, TEXT_OPTION],
  };
}

/** The definition of `/mull`. */
export function menuOf(all: readonly CommandSummary[]): object {
  const commands = all.toSorted((a, b) => Number(EVERYDAY.has(b.name)) - Number(EVERYDAY.has(a.name)));
  const room = commands.length > MAX_ENTRIES ? MAX_ENTRIES - 1 : MAX_ENTRIES;
  const direct = commands.slice(0, room).map(({ name, description }) => ({
    type: SUBCOMMAND,
    name,
    description: oneLine(description, 100),
    options: [TEXT_OPTION],
  }));
  return {
    name: "mull",
    description: "Give Mull a command",
    contexts: [InteractionContextType.Guild, InteractionContextType.BotDM],
    options: commands.length > room ? [...direct, moreOf(commands.slice(room))] : direct,
  };
}
