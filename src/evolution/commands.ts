import { UserError } from "../base/errors.ts";
import type { Settings } from "../base/settings.ts";
import { localDate } from "../base/time.ts";
import { redoButton, subjectOf, titleOf, undoButton } from "../chat/change-lines.ts";
import type { ButtonHandlers, Command, CommandContext, Reply } from "../chat/feature.ts";
import { withPatch } from "../chat/patch.ts";
import type { Store } from "../store/store.ts";
import { type ChangeFilter, findChanges } from "../workspace/changes.ts";
import type { Ledger } from "../workspace/ledger.ts";
import { changeOrRefuse, type Direction, type Undoer } from "./undo.ts";

interface Parts {
  store: Store;
  settings: Settings;
  ledger: Ledger;
  undoer: Undoer;
}

const HISTORY_LENGTH = 20;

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
  const changes = await findChanges(store.db, conversation.space, {}, HISTORY_LENGTH);
  if (changes.length === 0) return "No changes yet.";
  const lines = changes.map((change) => {
    const state = change.state === "undone" ? "undone" : change.origin === "review" ? "learned" : "saved";
    return `\\#${change.number} · ${localDate(change.createdAt, settings.MULL_TIMEZONE)} · ${state} · ${titleOf(change)}`;
  });
  const older = (changes[0]?.number ?? 0) - changes.length;
  return `${lines.join("\n")}\n\n${older > 0 ? `And ${older} older. ` : ""}/diff N shows one, and /undo N takes it back.`;
}

async function diff({ store, ledger }: Parts, space: string, which: ChangeFilter): Promise<Reply> {
  const change = await changeOrRefuse(store, space, which, "No changes yet.");
  const isKept = change.state === "kept";
  const title = `Change #${change.number}${isKept ? "" : " (undone)"}: ${titleOf(change)}`;
  const about = { buttons: [isKept ? undoButton(change) : redoButton(change)], subject: subjectOf(change) };
  return { ...(await withPatch(title, await ledger.diff(change), `change-${change.number}.diff`)), ...about };
}
