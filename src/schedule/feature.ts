import type { RunParts, Uses } from "../chat/core.ts";
import type { Assistant, Feature } from "../chat/feature.ts";
import { literal } from "../text/strings.ts";
import { rescheduleJobs } from "./clock.ts";
import { scheduleCommands } from "./commands.ts";
import { reminderButtons, sendReminders } from "./reminders.ts";
import { openDueTasks, pruneFinished, settleDeliveries } from "./runs.ts";
import { taskRunner } from "./tasks.ts";
import { scheduledFooter, scheduleTool } from "./tool.ts";

export function scheduleFeature(
  core: RunParts & Uses<"ledger" | "outbox" | "access" | "channels">,
  assistant: () => Assistant,
): Feature {
  const reminders = core.store.workers(
    { name: "reminders" },
    (_, closing) => sendReminders(core, closing),
    core.log,
  );
  const tasks = taskRunner(core, assistant);
  return {
    tools: [scheduleTool(core)],
    commands: scheduleCommands(core),
    buttons: reminderButtons(core),
    footers: [scheduledFooter],
    statusLines: [
      async () => tasks.pausedBecause && `Scheduled tasks: paused. ${literal(tasks.pausedBecause)}`,
    ],
    tick: async () => {
      await settleDeliveries(core);
      reminders.wake("reminders");
      await openDueTasks(core);
      await tasks.wakeDue();
    },
    followClock: (db) => rescheduleJobs(db, core.settings),
    tidy: () => pruneFinished(core),
    close: async () => void (await Promise.all([reminders.close(), tasks.workers.close()])),
  };
}
