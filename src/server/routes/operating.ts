import { LOG_LEVELS, readLog } from "../../operating/logs.ts";
import { changeSettings, describeSettings } from "../../operating/settings.ts";
import type { Setting } from "../contract/shapes.ts";
import type { Handlers } from "../handler.ts";
import type { Services } from "../services.ts";

const LEVEL_NAMES = new Map<number, string>(Object.entries(LOG_LEVELS).map(([name, level]) => [level, name]));

export function operatingHandlers({
  core,
  mcpStates,
}: Services): Handlers<"mcp" | "logs" | "settings" | "changeSettings"> {
  const settings = (): Setting[] =>
    describeSettings(core).map((setting) => ({ ...setting, isSecret: setting.secret }));

  return {
    mcp: () => ({ items: mcpStates() }),
    async logs({ query }) {
      const entries = (await readLog(core.workspace.home, query)).reverse();
      return {
        items: entries.map(({ time, level, msg, ...fields }) => ({
          at: time,
          level: LEVEL_NAMES.get(level) ?? "debug",
          message: msg,
          fields,
        })),
      };
    },
    settings: () => ({ items: settings() }),
    async changeSettings({ body }) {
      const saved = await changeSettings(core, body.changes);
      return {
        items: settings(),
        needRestart: saved.filter(({ effect }) => effect === "restart").map(({ name }) => name),
        messages: saved.map(({ message }) => message),
      };
    },
  };
}
