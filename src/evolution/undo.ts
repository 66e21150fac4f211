import * as z from "zod";
import { type Actor, defineTool, type Tool } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import {
  type Change,
  type ChangeFilter,
  changeLandedBy,
  findChange,
  findChanges,
} from "../changes/changes.ts";
import { Refusal } from "../changes/gate.ts";
import { ClashError } from "../changes/ledger.ts";
import type { Clash } from "../changes/merge.ts";
import { diffButton, redoButton, subjectOf, titleOf, undoButton } from "../chat/change-lines.ts";
import { type Conversation, loadConversation } from "../chat/conversations.ts";
import type { Core } from "../chat/core.ts";
import type { Reply } from "../chat/feature.ts";
import { addMessage } from "../chat/messages.ts";
import type { Store } from "../store/store.ts";
import { codeBlock, literal, oneLine } from "../text/strings.ts";
import { inverse } from "../workspace/file.ts";
import { recordReversal } from "./gates/rejections.ts";
import { publishedBy, writeShared } from "./upkeep/publish.ts";
import { apartFromState } from "./upkeep/skill-state.ts";
import { Trail } from "./upkeep/trail.ts";

export type Direction = "undo" | "redo";

export interface ReversalRequest {
  kind: Direction;
  conversation: Conversation;
  /** Without one: the latest change that is kept, or for a redo the one undone last. */
  which: ChangeFilter | undefined;
  key: string;
  force?: boolean;
  actor: Actor | undefined;
}

export async function changeOrRefuse(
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

/** Takes changes back and restores them, with no model involved. */
export class Undoer {
  private readonly core: Core;

  constructor(core: Core) {
    this.core = core;
  }

  async reverse({ kind, conversation, which, key, force, actor }: ReversalRequest): Promise<Reply> {
    const by = conversation.isGroup ? actor?.name : undefined;
    const { space } = conversation;
    const repeated = await changeLandedBy(this.core.store.db, space, key);
    if (repeated) return confirmation(kind, repeated, by);
    const latest = { state: kind === "undo" ? "kept" : "undone" } as const;
    const change = await changeOrRefuse(
      this.core.store,
      space,
      which ?? latest,
      `There is nothing to ${kind}.`,
    );
    const published = await publishedBy(this.core.store.db, change);
    if (published.length > 0 && !actor?.isOwner)
      throw new UserError(`Only an owner can ${kind} the publishing of a skill.`);
    const trail = new Trail(this.core.store.db, change, kind, force);
    let untouched: string[] = [];
    try {
      const reversed = await this.core.ledger.reverse({
        ...{ change, kind, key, force, route: trail.route },
        record: async ({ db }, landed, files) => {
          await trail.save(db);
          await recordReversal(db, landed, (trail.lesson ?? files).map(apartFromState));
          const changed = new Set([...files, ...published].map(({ path }) => path));
          if (!trail.isFollowed)
            untouched = change.touched.map(({ path }) => path).filter((path) => !changed.has(path));
          await addMessage(db, conversation, { role: "notice", text: confirmation(kind, landed, by).text });
          if (published.length > 0)
            writeShared(this.core.workspace, kind === "undo" ? published.map(inverse) : published);
        },
      });
      if (!reversed)
        return { text: `#${change.number} is ${kind === "undo" ? "undone already" : "in effect"}.` };
      const reply = confirmation(kind, reversed, by);
      if (untouched.length === 0) return reply;
      return {
        ...reply,
        text: `${reply.text}\nNothing to change in ${literal(oneLine(untouched.join(", "), 300))}: later edits had moved or removed that part.`,
      };
    } catch (error) {
      if (error instanceof Refusal) return this.explain(kind, change, error);
      throw error;
    }
  }

  tool(): Tool {
    return defineTool({
      name: "undo",
      description:
        "Take back a numbered change to memory or skills (by default the latest), when the person asks.",
      parameters: z.object({ change: z.coerce.number().int().min(1).optional() }),
      repeatable: true,
      isOffered: ({ kind }) => kind === "chat",
      run: async ({ change: number }, { conversation: id, actor, key }) => {
        const which = number === undefined ? undefined : { number };
        const conversation = await loadConversation(this.core.store.db, id);
        const reply = await this.reverse({ kind: "undo", conversation, which, key, actor });
        // The person hears it from code, whatever the model goes on to say.
        await this.core.outbox.send(conversation, reply, key);
        return `The person has been told: ${reply.text}`;
      },
    });
  }

  private async explain(kind: Direction, change: Change, refusal: Refusal): Promise<Reply> {
    const clashes = refusal instanceof ClashError ? refusal.clashes : [];
    const blockers = await this.laterChangesInTheWay(change, clashes);
    const canForce = clashes.length > 0;
    const choices = [
      ...blockers.map(({ number }) => `undo #${number} first (/undo ${number})`),
      ...(canForce ? [`${kind} it anyway, losing those later edits (/${kind} ${change.number} force)`] : []),
      "tell me what it should say, or leave it as it is",
    ];
    const text = [
      `I can't ${kind} #${change.number} cleanly, so nothing has changed.`,
      ...(canForce ? clashes.slice(0, 3).map(describeClash) : [literal(refusal.message)]),
      `You can:\n${choices.map((choice) => `- ${choice}`).join("\n")}`,
    ];
    const buttons = blockers.map((later) => undoButton(later, `Undo #${later.number}`));
    if (canForce)
      buttons.push({
        label: kind === "undo" ? "Undo anyway" : "Redo anyway",
        data: `${kind}:${change.id} force`,
      });
    return { text: text.join("\n\n"), buttons, subject: subjectOf(change) };
  }

  /** Newest first, which is the order to undo them in. */
  private async laterChangesInTheWay(change: Change, clashes: Clash[]): Promise<Change[]> {
    const paths = new Set(change.touched.map(({ path }) => path));
    const isInTheWay = ({ id, number, touched }: Change): boolean =>
      clashes.length > 0
        ? clashes.some(({ by }) => by === id)
        : number > change.number && touched.some(({ path }) => paths.has(path));
    return (await findChanges(this.core.store.db, change.space, { state: "kept" }))
      .filter(isInTheWay)
      .slice(0, 3);
  }
}

function confirmation(kind: Direction, change: Change, by: string | undefined): Reply {
  const what = `#${change.number}${by ? ` by ${literal(by)}` : ""}: ${titleOf(change)}`;
  if (kind === "undo")
    return { text: `Undone ${what}`, buttons: [redoButton(change)], subject: subjectOf(change) };
  return {
    text: `Restored ${what}`,
    buttons: [undoButton(change), diffButton(change)],
    subject: subjectOf(change),
  };
}

function describeClash({ path, expected, found }: Clash): string {
  if (expected.length === 0) return `${literal(path)} has been replaced or removed since.`;
  const excerpt = (lines: string[]): string =>
    codeBlock(
      lines
        .slice(0, 6)
        .map((line) => oneLine(line, 200))
        .join("\n"),
    );
  const now = found.length > 0 ? `It now reads:\n${excerpt(found)}` : "That has been removed since.";
  return `In ${literal(path)} it left:\n${excerpt(expected)}\n${now}`;
}
