import { UserError } from "../base/errors.ts";
import { newId } from "../base/id.ts";
import { MINUTE } from "../base/time.ts";
import { loadConversation } from "../chat/conversations.ts";
import type { Uses } from "../chat/core.ts";
import type { CommandContext, CommandResult, Feature, Handler } from "../chat/feature.ts";
import { finishInInbox } from "../chat/inbox.ts";
import type { Tables } from "../store/schema.ts";
import type { Db } from "../store/store.ts";
import { CARRY_OUT, holdChat, isAnswering } from "./quiet.ts";

type Parts = Uses<"settings" | "log" | "store" | "workspace" | "ledger" | "outbox" | "channels">;

const CONFIRM_WITHIN_MS = 10 * MINUTE;
const EVERYTHING =
  "This erases the whole space: memory, skills, files, history, messages and reminders, also those of linked accounts. It cannot be undone. /export sends you a copy first.";

/** Lets people take their data out of a space, or take it with them. */
export function forgetFeature(core: Parts): Feature {
  return {
    commands: [
      {
        name: "forget",
        usage: "TEXT | everything",
        description: "Remove something for good, from history too",
        run: ownersInGroups((context) => ask(core, context)),
      },
      {
        name: "export",
        description: "Get your files and messages as a zip",
        run: ownersInGroups(async (context) => (await import("./export.ts")).exportSpace(core, context)),
      },
    ],
    buttons: {
      forget: ownersInGroups((context) => confirm(core, context)),
      "no-forget": (context) => cancel(core, context),
      [CARRY_OUT]: (context) => proceed(core, context),
    },
    tidy: () => tidy(core),
  };
}

function ownersInGroups(handler: Handler): Handler {
  return (context) =>
    context.conversation.isGroup && !context.actor.isOwner
      ? "In a group, only an owner can do that."
      : handler(context);
}

async function ask(core: Parts, context: CommandContext): Promise<CommandResult> {
  const { store, outbox } = core;
  const { conversation, actor, args, key, position } = context;
  if (!args) return "Send `/forget TEXT` to see what holds that text, or `/forget everything`.";
  const text = /^everything[.!]?$/i.test(args) ? null : args;
  let question = EVERYTHING;
  if (text !== null) {
    // The command itself is no match. A crash from here on costs only the preview.
    await finishInInbox(store.db, [position]);
    const { preview } = await import("./answers.ts");
    const { matches, untouched } = await preview(core, conversation.space, text);
    if (!matches) {
      // Someone who checks that a text is gone has just sent it again.
      await store.purge("log");
      const limit = untouched.length > 0 ? ", as far as I can reach" : "";
      return [`Nothing in this space matches that${limit}.`, ...untouched].join("\n\n");
    }
    const effect =
      "Files lose each line that holds it, reminders go whole, and it is cut out of the rest. This cannot be undone.";
    question = [matches, ...untouched, effect].join("\n\n");
  }
  const id = newId();
  const asker = { space: conversation.space, conversation: conversation.id, account: actor.account };
  const buttons = [
    { label: text === null ? "Erase everything" : "Forget", data: `forget:${id}` },
    { label: "Cancel", data: `no-forget:${id}` },
  ];
  await store.write(async (tx) => {
    await finishInInbox(tx.db, [position]);
    await tx.db
      .insertInto("forgettings")
      .values({ id, ...asker, text, state: "asked", answer: "", at: Date.now() })
      .execute();
    await outbox.enqueue(tx, conversation, { text: question, buttons }, key);
  });
  return undefined;
}

async function openRequest(
  db: Db,
  { conversation, actor, args }: CommandContext,
): Promise<Tables["forgettings"]> {
  const request = await db
    .selectFrom("forgettings")
    .selectAll()
    .where((eb) => eb.and({ id: args, space: conversation.space, state: "asked" }))
    .where("at", ">", Date.now() - CONFIRM_WITHIN_MS)
    .executeTakeFirst();
  if (!request) throw new UserError("That request is no longer open.");
  if (request.account !== actor.account) throw new UserError("Only the person who asked can answer that.");
  return request;
}

async function confirm(core: Parts, context: CommandContext): Promise<CommandResult> {
  const { store, outbox } = core;
  const { conversation, key, position } = context;
  await store.write(async (tx) => {
    const { id } = await openRequest(tx.db, context);
    await tx.db
      .updateTable("forgettings")
      .set({ state: "confirmed", at: Date.now() })
      .where("id", "=", id)
      .execute();
    await finishInInbox(tx.db, [position]);
    await holdChat(tx.db, conversation, id);
    await outbox.enqueue(tx, conversation, { text: "Forgetting…" }, key);
  });
  // The queued press would wait for the next tick. It still takes over after a crash or a failure.
  if (!(await isAnswering(store.db, conversation.id, position))) await proceed(core, context);
  return undefined;
}

async function cancel({ store }: Parts, context: CommandContext): Promise<string> {
  const { id } = await openRequest(store.db, context);
  await store.db.deleteFrom("forgettings").where("id", "=", id).execute();
  return "Nothing was removed.";
}

async function proceed(
  core: Parts,
  { conversation, args: id, position }: CommandContext,
): Promise<CommandResult> {
  const { store, log } = core;
  if (!(await store.db.selectFrom("forgettings").select("id").where("id", "=", id).executeTakeFirst()))
    return undefined;
  // A /stop cannot pass this button press, so the press goes behind one.
  if (await isAnswering(store.db, conversation.id, position)) {
    await store.write(({ db }) => holdChat(db, conversation, id));
    return undefined;
  }
  try {
    await (await import("./carry-out.ts")).carryOut(core, conversation.space, id);
    return undefined;
  } catch (error) {
    // The message of a file system's error quotes a path, which may hold the text.
    const { code, syscall } = error as NodeJS.ErrnoException;
    log.error(
      { space: conversation.space, ...(syscall ? { code, syscall } : { err: error }) },
      "could not forget",
    );
    return "I could not finish forgetting, so some of it may remain. The cause is in the operator's log, and I'll try again every hour.";
  }
}

/** Drops the requests that nobody confirmed, and takes up those that failed. */
function tidy({ store }: Parts): Promise<void> {
  return store.write(async ({ db }) => {
    const before = Date.now() - CONFIRM_WITHIN_MS;
    await db.deleteFrom("forgettings").where("state", "=", "asked").where("at", "<", before).execute();
    const stalled = await db.selectFrom("forgettings").selectAll().where("at", "<", before).execute();
    for (const { id, conversation } of stalled)
      await holdChat(db, await loadConversation(db, conversation), id);
  });
}
