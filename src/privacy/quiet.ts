import { setTimeout as sleep } from "node:timers/promises";
import { jobLock } from "../background/runner.ts";
import { newId } from "../base/id.ts";
import { SECOND } from "../base/time.ts";
import { type Conversation, loadConversation } from "../chat/conversations.ts";
import type { Uses } from "../chat/core.ts";
import { addToInbox, isInteraction, waitingIn } from "../chat/inbox.ts";
import { openRun } from "../chat/runs.ts";
import type { Locks } from "../store/locks.ts";
import type { Db } from "../store/store.ts";

// Work in flight holds the text in memory, and would write it back. So forgetting happens while there is none.

/** The button press that carries out a confirmed request. */
export const CARRY_OUT = "forgetting";
/** A process that serves a channel takes up a command within a tick or two. */
const OTHER_PROCESS_MS = 5 * SECOND;
const POLL_MS = 50;

/** Whether work goes on that /stop ends, or a run is about to begin for a message before this place in the inbox. */
export async function isAnswering(db: Db, conversation: string, position: number): Promise<boolean> {
  const waiting = await waitingIn(db, conversation);
  if (waiting.some(({ id, content }) => id < position && !isInteraction(content))) return true;
  const delegation = db.selectFrom("delegations").select("id").where("conversation", "=", conversation);
  return Boolean((await openRun(db, conversation)) ?? (await delegation.executeTakeFirst()));
}

/**
 * Queues a /stop if need be, and then the work. A command in the inbox outlives a crash, reaches whichever
 * process serves the chat, and makes later messages wait.
 */
export async function holdChat(db: Db, chat: Conversation, request: string): Promise<void> {
  if (await isAnswering(db, chat.id, Number.POSITIVE_INFINITY))
    await addToInbox(db, chat, newId(), chat.account, { kind: "command", name: "stop", args: "" });
  await addToInbox(db, chat, newId(), chat.account, { kind: "button", name: CARRY_OUT, args: request });
}

/** Repeats the work until no run went on beside it. A chat that had one stays held, so this ends. */
export async function whileQuiet(
  core: Uses<"store" | "channels">,
  space: string,
  request: string,
  work: () => Promise<void>,
): Promise<void> {
  const { store } = core;
  const held = new Set<string>();
  for (let since = Date.now(); ; ) {
    for (const id of await chatsRunningSince(store.db, space, since)) {
      if (!held.has(id))
        await store.write(async ({ db }) => holdChat(db, await loadConversation(db, id), request));
      held.add(id);
    }
    const unserved = await runsEnded(core, [...held]);
    await sleep(1);
    const locks = await backgroundLocks(store.db, space, [...held]);
    since = Date.now();
    await holdingAll(store.locks, locks, work);
    const overlapping = await chatsRunningSince(store.db, space, since);
    if (overlapping.every((id) => unserved.includes(id))) return;
  }
}

async function chatsRunningSince(db: Db, space: string, since: number): Promise<string[]> {
  const runs = await db
    .selectFrom("runs")
    .select("conversation")
    .where("space", "=", space)
    .where((eb) => eb("ended_at", "is", null).or("ended_at", ">=", since))
    .union(db.selectFrom("delegations").select("conversation").where("space", "=", space))
    .execute();
  return runs.map(({ conversation }) => conversation);
}

/** Resolves with the chats whose run stays open because no process serves them. */
async function runsEnded(
  { store: { db }, channels }: Uses<"store" | "channels">,
  chats: string[],
): Promise<string[]> {
  const deadline = Date.now() + OTHER_PROCESS_MS;
  const unserved: string[] = [];
  for (const id of chats) {
    const { channel } = await loadConversation(db, id);
    while ((await openRun(db, id)) && (channels.has(channel) || Date.now() < deadline)) await sleep(POLL_MS);
    if (await openRun(db, id)) unserved.push(id);
  }
  return unserved;
}

/** Holding these waits for the background work under way, and keeps more from starting. */
async function backgroundLocks(db: Db, space: string, held: string[]): Promise<string[]> {
  const chats = db.selectFrom("conversations").select("id").where("space", "=", space);
  const due = chats.where((eb) => eb("unreviewed", ">", 0).or("review_asked", "=", 1));
  const tasks = db.selectFrom("jobs").select("id").where("space", "=", space).where("kind", "=", "task");
  return [
    jobLock("upkeep", space),
    ...held.map((id) => `delegations-${id}`),
    ...(await due.execute()).map(({ id }) => jobLock("reviews", id)),
    ...(await tasks.execute()).map(({ id }) => jobLock("tasks", id)),
  ];
}

function holdingAll(locks: Locks, [first, ...rest]: string[], work: () => Promise<void>): Promise<void> {
  return first ? locks.hold(first, () => holdingAll(locks, rest, work)) : work();
}
