import * as z from "zod";
import { defineTool } from "../agent/tool.ts";
import { whenNamed } from "../agent/when-named.ts";
import { UserError } from "../base/errors.ts";
import { loadConversation } from "../chat/conversations.ts";
import type { Uses } from "../chat/core.ts";
import type { Feature, Handler, TurnContext } from "../chat/feature.ts";
import type { FindSkill, Playbooks } from "./playbooks.ts";
import { openRuns, placeOf } from "./runs.ts";
import { untilStop } from "./stoppable.ts";

export function playbookFeature(
  core: Uses<"settings" | "log" | "store" | "workspace" | "outbox">,
  findSkill: FindSkill,
): Feature {
  const { store } = core;
  /** The conversations that may have an open run, so that no other turn asks the store. */
  const running = new Set<string>();
  /** Where a command gave way to a /stop that is yet to be answered. */
  const stopped = new Set<string>();
  let isRead = false;
  let loaded: Promise<Playbooks> | undefined;

  const load = (): Promise<Playbooks> => {
    loaded ??= import("./playbooks.ts").then(
      ({ Playbooks }) => new Playbooks(core, findSkill, (conversation) => running.add(conversation)),
    );
    return loaded;
  };

  const mayHaveRun = async (conversation: string): Promise<boolean> => {
    // Another node may have started one.
    if (store.cluster) return true;
    if (!isRead) {
      const open = store.db.selectFrom("playbook_runs").select("conversation").where("state", "=", "open");
      for (const row of await open.execute()) running.add(row.conversation);
      isRead = true;
    }
    return running.has(conversation);
  };

  // The line names the tool, and so brings it into the prompt.
  const context: TurnContext = async ({ kind, conversation }) => {
    if (kind !== "chat" || !(await mayHaveRun(conversation))) return undefined;
    const runs = await openRuns(store.db, conversation);
    return runs.map((run) => `Open playbook run: ${placeOf(run)}`).join("\n") || undefined;
  };

  const tool = defineTool({
    name: "playbook",
    description:
      "Run the playbook.yaml of the skill `name`, phase by phase. advance checks the phase's gates, and asks people for confirmations. `profile` is for start, `text` for note and back.",
    parameters: z.object({
      action: z.enum(["start", "status", "advance", "back", "note"]),
      name: z.string().optional(),
      profile: z.string().optional(),
      text: z.string().optional(),
    }),
    effects: { bringsOutsideText: true, outlivesRun: true, isRepeatable: true },
    async run({ action, name, profile, text }, { conversation, actor, key, signal }) {
      if (!actor) throw new UserError("a playbook runs only for a person.");
      const playbooks = await load();
      const earlier = await playbooks.answered(key);
      if (earlier) return earlier;
      const caller = {
        conversation: await loadConversation(store.db, conversation),
        actor,
        key,
        signal,
        isPerson: false,
      };
      if (action === "start") return playbooks.start(caller, name, profile);
      const run = await playbooks.find(caller, name);
      return action === "back" || action === "note"
        ? playbooks[action](caller, run, text)
        : playbooks[action](caller, run);
    },
  });

  const handler =
    (name: "runCommand" | "pressButton"): Handler =>
    (command) =>
      untilStop(
        core,
        command,
        async (signal) => (await import("./command.ts"))[name](await load(), { ...command, signal }),
        () => stopped.add(command.conversation.id),
      );

  return {
    stop: async ({ id }) => stopped.delete(id),
    toolSets: [whenNamed(tool)],
    contexts: [context],
    commands: [
      {
        name: "playbook",
        usage: "[ACTION]",
        description: "Start, check or advance a procedure with gates",
        run: handler("runCommand"),
      },
    ],
    buttons: { playbook: handler("pressButton") },
  };
}
