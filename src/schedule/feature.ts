import type { Core } from "../chat/core.ts";
import type { Assistant, Feature } from "../chat/feature.ts";
import { scheduleCommands } from "./commands.ts";
import { reminderButtons, sendReminders } from "./reminders.ts";
import { pruneFinished, settleDeliveries } from "./runs.ts";
import { Tasks } from "./tasks.ts";
import { scheduledFooter, scheduleTool } from "./tool.ts";

export function scheduleFeature(core: Core, assistant: () => Assistant): Feature {
  const reminders = core.store.workers(
    { name: "reminders" },
    (_, closing) => sendReminders(core, closing),
    core.log,
  );
  const tasks = new Tasks(core, assistant);
  return {
    tools: [scheduleTool(core)],
    commands: scheduleCommands(core),
    buttons: reminderButtons(core),
    footers: [scheduledFooter],
    statusLines: [tasks.statusLine],
    tick: async () => {
      await settleDeliveries(core);
      reminders.wake("reminders");
      await tasks.scan();
    },
    tidy: () => pruneFinished(core),
    close: async () => void (await Promise.all([reminders.close(), tasks.workers.close()])),
  };
}
