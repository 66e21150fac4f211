import { findChanges } from "../../changes/changes.ts";
import type { Uses } from "../../chat/core.ts";
import { toStoredMessage } from "../../chat/messages.ts";
import type { Row } from "../../store/schema.ts";
import type { Message } from "../contract/shapes.ts";
import { found, type Handlers } from "../handler.ts";
import { page } from "../paging.ts";

function toMessage(row: Row<"messages">): Message {
  const message = toStoredMessage(row);
  return {
    ...row,
    calls: message.role === "assistant" ? (message.calls ?? []) : [],
    callId: message.role === "tool" ? message.callId : null,
  };
}

function stepAsMessages({ id, run, at, tool, arguments: args, result }: Row<"run_steps">): Message[] {
  const common = { run, at, author: null };
  const callId = String(id);
  const calls = [{ id: callId, name: tool, arguments: args }];
  return [
    { ...common, id: 2 * id, role: "assistant", text: "", calls, callId: null },
    { ...common, id: 2 * id + 1, role: "tool", text: result, calls: [], callId },
  ];
}

export function historyHandlers({
  store: { db },
}: Uses<"store">): Handlers<"conversations" | "messages" | "runs" | "trace"> {
  const conversations = db.selectFrom("conversations").selectAll();
  const messages = db.selectFrom("messages").selectAll();

  return {
    conversations: ({ space, query }) =>
      page(conversations.where("space", "=", space), ["active_at", "id"], query, (row) => ({
        ...row,
        isGroup: row.is_group === 1,
        activeAt: row.active_at,
      })),

    async messages({ space, id, query }) {
      found(await conversations.where((eb) => eb.and({ space, id })).executeTakeFirst(), "conversation");
      return page(messages.where("conversation", "=", id), ["id"], query, toMessage);
    },

    runs({ space, query }) {
      const lastCalls = db
        .selectFrom("usage")
        .select(["run", "at"])
        .distinct()
        .where("space", "=", space)
        .where(({ not, exists, selectFrom }) =>
          not(
            exists(
              selectFrom("usage as later")
                .select("later.at")
                .whereRef("later.run", "=", "usage.run")
                .whereRef("later.at", ">", "usage.at"),
            ),
          ),
        );
      return page(lastCalls, ["at", "run"], query, async ({ run, at }) => {
        const first = db.selectFrom("usage").select("purpose").where("run", "=", run).orderBy("at").limit(1);
        return { id: run, at, ...(await first.executeTakeFirstOrThrow()) };
      });
    },

    async trace({ space, id }) {
      // By the run alone, which has the index, and then sifted by space.
      const here = async <Found extends { space: string }>(query: {
        execute(): Promise<Found[]>;
      }): Promise<Found[]> => (await query.execute()).filter((row) => row.space === space);
      const [chat] = await here(db.selectFrom("runs").selectAll().where("id", "=", id));
      const [job] = await here(db.selectFrom("job_runs").selectAll().where("id", "=", id));
      const usage = await here(db.selectFrom("usage").selectAll().where("run", "=", id).orderBy("at"));
      const said = await here(messages.where("run", "=", id).orderBy("id"));
      const steps = await here(db.selectFrom("run_steps").selectAll().where("run", "=", id).orderBy("id"));
      const changes = await findChanges(db, space, { run: id });
      return {
        id,
        purpose: found(chat ? "chat" : (usage[0]?.purpose ?? changes[0]?.origin ?? (job && "task")), "run"),
        isOpen: (chat ?? job)?.ended_at === null,
        steps: chat ? said.map(toMessage) : steps.flatMap(stepAsMessages),
        modelCalls: usage.map((row) => ({
          ...row,
          input: row.input_tokens,
          cached: row.cached_tokens,
          output: row.output_tokens,
        })),
        changes,
      };
    },
  };
}
