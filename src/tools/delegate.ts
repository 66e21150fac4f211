import * as z from "zod";
import { defineTool, type RunScope, type ToolContext } from "../agent/tool.ts";
import { whenNamed } from "../agent/when-named.ts";
import { UserError } from "../base/errors.ts";
import { type Conversation, loadConversation } from "../chat/conversations.ts";
import type { RunParts, Uses } from "../chat/core.ts";
import type { Assistant, Feature } from "../chat/feature.ts";
import { addMessage } from "../chat/messages.ts";

const MOST_TASKS = 4;
const INTERRUPTED = "My background work was cut off by a restart. Ask again if you still want it.";
const STOPPED = "Stopped the background work.";
const CANNOT_ASK =
  "every call needs approval here (MULL_APPROVALS=all), and a sub-task cannot ask for it. Do the tasks yourself, one after another.";

export function delegateFeature(
  core: RunParts & Uses<"outbox" | "access" | "ledger">,
  assistant: () => Assistant,
): Feature {
  const { store, outbox, log } = core;
  /** What this process runs in the background, by call key. */
  const running = new Map<string, { stopper: AbortController; done: Promise<void> }>();

  const work = async (parent: RunScope, tasks: string[]): Promise<string> =>
    (await import("./subtasks.ts")).runSubtasks(core, assistant(), parent, tasks);

  /** Whoever removes the row has the last word, so a report, a stop and a recovery never both speak. */
  const report = (id: string, text: string): Promise<void> =>
    store.write(async (tx) => {
      const row = await tx.db
        .deleteFrom("delegations")
        .where("id", "=", id)
        .returning("conversation")
        .executeTakeFirst();
      if (!row) return;
      const conversation = await loadConversation(tx.db, row.conversation);
      await addMessage(tx.db, conversation, { role: "notice", text, source: "a delegated task" });
      await outbox.enqueue(tx, conversation, { text });
    });

  const inConversation = (conversation: string): Promise<{ id: string }[]> =>
    store.db.selectFrom("delegations").select("id").where("conversation", "=", conversation).execute();

  async function startInBackground(context: ToolContext, tasks: string[]): Promise<string> {
    const { key: id, space, conversation } = context;
    if ((await inConversation(conversation)).length > 0)
      throw new UserError("earlier background work is still going on.");
    const { account } = await loadConversation(store.db, conversation);
    const release = await store.locks.tryAcquire(`delegations-${conversation}`);
    if (!release) throw new UserError("earlier background work is still ending.");
    const stopper = new AbortController();
    const watch = core.access.watch.over({ place: account, person: context.actor?.account });
    watch.signal.addEventListener("abort", () => stopper.abort());
    const stored = store.db.insertInto("delegations").values({ id, space, conversation }).execute();
    const done = stored
      .then(() => work({ ...context, signal: stopper.signal, outside: [], progress: undefined }, tasks))
      .then(
        (result) => report(id, `The background work is done.\n\n${result}`),
        (error: unknown) => (watch.signal.aborted ? report(id, STOPPED) : Promise.reject(error)),
      )
      .catch(
        (err: unknown) =>
          void (stopper.signal.aborted || log.error({ err, run: context.id }, "background work failed")),
      )
      .finally(() => {
        running.delete(id);
        watch[Symbol.dispose]();
        release();
      });
    running.set(id, { stopper, done });
    await stored;
    return "Started. The results will be sent to the chat.";
  }

  const tool = defineTool({
    name: "delegate",
    description:
      "Run up to 4 sub-tasks side by side. Each starts with no knowledge of this chat, so say all that it needs. With background, the results go to the chat later.",
    parameters: z.object({
      tasks: z.array(z.string().trim().min(1)).min(1).max(MOST_TASKS),
      background: z.boolean().optional(),
    }),
    effects: { bringsOutsideText: true },
    effectsOf: ({ background }) => ({ outlivesRun: background }),
    // Refused here, before anyone is asked to approve a call that cannot run.
    risk() {
      if (core.settings.MULL_APPROVALS === "all") throw new UserError(CANNOT_ASK);
      return undefined;
    },
    run: ({ tasks, background }, context) =>
      background ? startInBackground(context, tasks) : work(context, tasks),
  });

  return {
    toolSets: [{ ...whenNamed(tool), isOffered: ({ kind }) => kind === "chat" || kind === "task" }],

    async stop({ id }: Conversation) {
      const rows = await inConversation(id);
      for (const row of rows) {
        running.get(row.id)?.stopper.abort();
        await report(row.id, STOPPED);
      }
      return rows.length > 0;
    },

    // Sub-tasks may have had effects, so work whose process died is reported rather than repeated.
    async tick() {
      const mine = [...running];
      const rows = await store.db.selectFrom("delegations").selectAll().execute();
      for (const [id, { stopper }] of mine) if (!rows.some((row) => row.id === id)) stopper.abort();
      for (const { id, conversation } of rows.filter((row) => !running.has(row.id))) {
        const release = await store.locks.tryAcquire(`delegations-${conversation}`);
        if (release) await report(id, INTERRUPTED).finally(release);
      }
    },

    async close() {
      for (const { stopper } of running.values()) stopper.abort();
      await Promise.all([...running.values()].map(({ done }) => done));
    },
  };
}
