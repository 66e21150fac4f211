import { ApplicationCommandOptionType, InteractionContextType } from "discord.js";
import { oneLine } from "../../base/text.ts";
import type { CommandSummary } from "../../chat/channel.ts";

/** Of a command's options, and of an option's choices. */
const MAX_ENTRIES = 25;
/** The subcommand that holds the commands for which there is no room. */
export const MORE = "more";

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
export function menuOf(commands: readonly CommandSummary[]): object {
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
