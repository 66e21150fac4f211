import { UserError } from "../base/errors.ts";
import type { Settings } from "../base/settings.ts";
import type { ChangeFilter } from "../changes/changes.ts";
import type { Ledger } from "../changes/ledger.ts";
import { timeZoneOf } from "../chat/accounts.ts";
import { redoButton, subjectOf, titleOf, undoButton } from "../chat/change-lines.ts";
import type { ButtonHandlers, Command, CommandContext, Reply } from "../chat/feature.ts";
import { withPatch } from "../chat/patch.ts";
import type { Store } from "../store/store.ts";
import { changeOrRefuse, type Direction, type Undoer } from "./undo.ts";
import { describeHistory, filesOf, historyOf } from "./upkeep/history.ts";

interface Parts {
  store: Store;
  settings: Settings;
  ledger: Ledger;
  undoer: Undoer;
}

/** The commands and buttons for looking at changes and reversing them. */
export function changeControls(parts: Parts): { commands: Command[]; buttons: ButtonHandlers } {
  const reversing =
    (kind: Direction, choose: (text: string) => ChangeFilter | undefined) =>
    ({ conversation, args, key, actor }: CommandContext): Promise<Reply> => {
      const target = args.replace(/\s+force$/i, "");
      return parts.undoer.reverse({
        kind,
        conversation,
        which: choose(target),
        key,
        actor,
        force: target !== args,
      });
    };

  return {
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
  return {
    ...(await withPatch(title, await filesOf({ store, ledger }, change), `change-${change.number}.diff`)),
    ...about,
  };
}
