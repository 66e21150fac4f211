import * as z from "zod";
import { type Actor, defineTool, type Tool } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { type Change, type ChangeFilter, changeLandedBy, findChange } from "../changes/changes.ts";
import { timeZoneOf } from "../chat/accounts.ts";
import { redoButton, subjectOf, titleOf, touchedLines, undoButton } from "../chat/change-lines.ts";
import { type Conversation, loadConversation } from "../chat/conversations.ts";
import type { Uses } from "../chat/core.ts";
import type { CommandContext, Feature, Reply } from "../chat/feature.ts";
import { addMessage } from "../chat/messages.ts";
import { withPatch } from "../chat/patch.ts";
import type { Store } from "../store/store.ts";
import { type Direction, type ReversalRequest, type Reversed, reverse } from "./undo.ts";
import { reversalReply } from "./undo-replies.ts";
import { undoShortcut } from "./undo-word.ts";
import { describeHistory, filesOf, historyOf } from "./upkeep/history.ts";

type Parts = Uses<"settings" | "store" | "workspace" | "ledger" | "outbox">;

/** The commands, buttons and tool for looking at changes and reversing them. */
export function changesFeature(parts: Parts): Feature {
  const reversing =
    (direction: Direction, choose: (text: string) => ChangeFilter | undefined) =>
    (context: CommandContext): Promise<Reply> => {
      const target = context.args.replace(/\s+force$/i, "");
      return reverseInChat(parts, direction, choose(target), { ...context, force: target !== context.args });
    };

  return {
    tools: [undoTool(parts)],
    shortcuts: [undoShortcut],
    commands: [
      { name: "undo", usage: "[N]", description: "Take back a change", run: reversing("undo", byNumber) },
      {
        name: "redo",
        usage: "[N]",
        description: "Restore a change that was undone",
        run: reversing("redo", byNumber),
      },
      {
        name: "history",
        description: "List what I have learned and saved",
        run: (context) => history(parts, context),
      },
      {
        name: "diff",
        usage: "N",
        description: "Show what a change did",
        run: ({ conversation, args }) => diff(parts, conversation.space, byNumber(args) ?? {}),
      },
    ],
    buttons: {
      undo: reversing("undo", byIdOrNumber),
      redo: reversing("redo", byIdOrNumber),
      diff: ({ conversation, args }) => diff(parts, conversation.space, { id: args }),
    },
  };
}

/** Without `which`: the latest change that is kept, or for a redo the one undone last. */
export async function reverseInChat(
  core: Parts,
  direction: Direction,
  which: ChangeFilter | undefined,
  {
    conversation,
    actor,
    key,
    force,
  }: { conversation: Conversation; actor?: Actor; key: string; force?: boolean },
): Promise<Reply> {
  const { store } = core;
  const { space } = conversation;
  const replyTo = (outcome: Reversed): Reply =>
    reversalReply(outcome, conversation.isGroup ? actor?.name : undefined);
  const repeated = await changeLandedBy(store.db, space, key);
  if (repeated) return replyTo({ kind: "reversed", direction, change: repeated, untouched: [] });
  const latest = { state: direction === "undo" ? "kept" : "undone" } as const;
  const change = await changeOrRefuse(store, space, which ?? latest, `There is nothing to ${direction}.`);
  const tell: ReversalRequest["tell"] = async ({ db }, outcome) =>
    void (await addMessage(db, conversation, { role: "notice", text: replyTo(outcome).text }));
  return replyTo(await reverse(core, { direction, change, key, force, actor, tell }));
}

function undoTool(core: Parts): Tool {
  return defineTool({
    name: "undo",
    description:
      "Take back a numbered change to memory or skills (by default the latest), when the person asks.",
    parameters: z.object({ change: z.coerce.number().int().min(1).optional() }),
    effects: { outlivesRun: true, isRepeatable: true, needsSay: "take back a change" },
    run: async ({ change: number }, { conversation: id, actor, key }) => {
      const conversation = await loadConversation(core.store.db, id);
      const reply = await reverseInChat(core, "undo", number ? { number } : undefined, {
        conversation,
        actor,
        key,
      });
      // The person hears it from code, whatever the model goes on to say.
      await core.outbox.send(conversation, reply, key);
      return `The person has been told: ${reply.text}`;
    },
  });
}

async function changeOrRefuse(
  store: Store,
  space: string,
  filter: ChangeFilter,
  otherwise: string,
): Promise<Change> {
  const change = await findChange(store.db, space, filter);
  if (change) return change;
  if (filter.id) throw new UserError("That change is not in this space.");
  throw new UserError(
    filter.number === undefined ? otherwise : `There is no change #${filter.number}. See /history.`,
  );
}

function byIdOrNumber(text: string): ChangeFilter | undefined {
  return text.startsWith("#") ? byNumber(text) : { id: text };
}

function byNumber(text: string): ChangeFilter | undefined {
  if (text === "") return undefined;
  const number = /^#?\s*(\d{1,9})\.?$/.exec(text)?.[1];
  if (!number) throw new UserError("Give one change's number, such as 7. /history lists them.");
  return { number: Number(number) };
}

async function history({ store, settings }: Parts, { conversation }: CommandContext): Promise<string> {
  const zone = await timeZoneOf(store.db, settings, conversation);
  return describeHistory(await historyOf(store.db, conversation.space), zone);
}

async function diff({ store, ledger }: Parts, space: string, which: ChangeFilter): Promise<Reply> {
  const change = await changeOrRefuse(store, space, which, "No changes yet.");
  const isKept = change.state === "kept";
  const title = `Change #${change.number}${isKept ? "" : " (undone)"}: ${titleOf(change)}`;
  const about = { buttons: [isKept ? undoButton(change) : redoButton(change)], subject: subjectOf(change) };
  // files/ has no history, and so no diff.
  const displaced = change.touched.filter((file) => file.displaced);
  const text = [title, ...touchedLines({ ...change, touched: displaced })].join("\n");
  if (displaced.length === change.touched.length) return { text, ...about };
  return {
    ...(await withPatch(text, await filesOf({ store, ledger }, change), `change-${change.number}.diff`)),
    ...about,
  };
}
