import { UserError } from "../base/errors.ts";
import { isKeyAccount } from "../chat/accounts.ts";
import type { CommandContext, CommandResult } from "../chat/feature.ts";
import { addMessage } from "../chat/messages.ts";
import { literal } from "../text/strings.ts";
import { type Caller, isNamed, type Playbooks } from "./playbooks.ts";
import { placeOf } from "./runs.ts";

const USAGE =
  "`/playbook start NAME [PROFILE]` starts a skill's playbook. Then use `/playbook` with `status`, `advance`, `back [WHY]`, `note TEXT`, `force [WHY]` or `cancel [WHY]`. With several runs open, put the name after that word.";

export type Request = CommandContext & { signal: AbortSignal };

/** The model and the review learn of a command from the chat's history. `words` are the person's own. */
function callerOf({ conversation, actor, key, signal }: Request, words?: string): Caller {
  return {
    ...{ conversation, actor, key, signal, isPerson: true },
    async onRecord(db, { kind, answer }) {
      if (words) {
        const speaker = conversation.isGroup ? actor.name : undefined;
        await addMessage(db, conversation, { role: "user", author: actor.account, text: words, speaker });
        await db
          .updateTable("conversations")
          .set((eb) => ({ unreviewed: eb("unreviewed", "+", 1) }))
          .where("id", "=", conversation.id)
          .execute();
      }
      const source = kind === "blocked" || kind === "forced" ? "a playbook's gates" : undefined;
      await addMessage(db, conversation, { role: "notice", text: `Playbook: ${answer}`, source });
    },
  };
}

/** A key may be in the hands of another model. */
function assertPerson({ actor }: CommandContext): void {
  if (isKeyAccount(actor.account)) throw new UserError("Only a person can do that, and not an API key.");
}

function firstWord(text: string): [string, string] {
  const [, word = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(text.trim()) ?? [];
  return [word, rest];
}

export async function runCommand(playbooks: Playbooks, context: Request): Promise<string> {
  const earlier = await playbooks.answered(context.key);
  if (earlier) return literal(earlier);
  const [typed, rest] = firstWord(context.args);
  const action = typed.toLowerCase() || "status";
  const [word, afterWord] = firstWord(rest);
  const silent = callerOf(context);
  if (action === "start") return word ? literal(await playbooks.start(silent, word, afterWord)) : USAGE;

  const open = await playbooks.open(silent);
  if (action === "status" && !word && open.length !== 1)
    return `${literal(open.map(placeOf).join("\n")) || "No playbook is running in this chat."}\n\n${USAGE}`;
  if (!["status", "advance", "force", "back", "note", "cancel"].includes(action)) return USAGE;
  const hasName = action === "status" || action === "advance" || open.some((run) => isNamed(run, word));
  const run = await playbooks.find(silent, hasName ? word : undefined);
  if (action === "status") return literal(await playbooks.status(silent, run));
  if (action === "advance") return literal(await playbooks.advance(silent, run));

  if (action === "force" || action === "cancel") assertPerson(context);
  const text = hasName ? afterWord : rest;
  const caller = callerOf(context, text && `/playbook ${context.args}`);
  if (action === "force") return literal(await playbooks.advance(caller, run, text));
  return literal(await playbooks[action as "back" | "note" | "cancel"](caller, run, text));
}

/** A button names a run, a stay in a phase, and then a gate to confirm or nothing to advance. */
export async function pressButton(playbooks: Playbooks, context: Request): Promise<CommandResult> {
  const earlier = await playbooks.answered(context.key);
  if (earlier) return literal(earlier);
  const [id, stay, gate] = context.args.split(":");
  const caller = callerOf(context);
  const run = (await playbooks.open(caller)).find((open) => open.id === id && `${open.stay}` === stay);
  if (!run) return "The run has moved on since that was asked. /playbook shows where it is.";
  if (!gate) return literal(await playbooks.advance(caller, run));
  assertPerson(context);
  return {
    text: literal(await playbooks.confirm(caller, run, Number(gate))),
    buttons: [{ label: "Advance", data: `playbook:${id}:${stay}` }],
  };
}
