import type { Actor } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { newId } from "../base/id.ts";
import { type Change, findChanges } from "../changes/changes.ts";
import type { Clash } from "../changes/merge.ts";
import { latestChat } from "../chat/admission.ts";
import type { Uses } from "../chat/core.ts";
import type { Reply } from "../chat/feature.ts";
import { addMessage } from "../chat/messages.ts";
import type { Tx } from "../store/store.ts";
import { inverse } from "../workspace/file.ts";
import { recordReversal } from "./gates/rejections.ts";
import { reversalReply } from "./undo-replies.ts";
import { MoveTracker } from "./upkeep/move-tracker.ts";
import { publishedBy, writeShared } from "./upkeep/publish.ts";
import { apartFromState } from "./upkeep/skill-state.ts";

type Parts = Uses<"store" | "workspace" | "ledger" | "outbox">;

export type Direction = "undo" | "redo";

export interface ReversalRequest {
  direction: Direction;
  change: Change;
  key: string;
  force?: boolean;
  actor: Actor | undefined;
  /** Tells of it in the transaction that decides it, so that no crash comes between. */
  tell(tx: Tx, outcome: Reversed): Promise<void>;
}

export type Reversed = { direction: Direction; change: Change } & (
  | { kind: "reversed" /** Its files in which nothing was left to change. */; untouched: string[] }
  | { kind: "unchanged" }
  /** Only a clash can be forced. `blockers` are the later changes to undo first, newest first. */
  | { kind: "blocked"; reason: string; clashes: Clash[]; blockers: Change[] }
);

/** Takes a change back or restores it, with no model involved. */
export async function reverse(
  { store, ledger, workspace }: Parts,
  { direction, change, key, force, actor, tell }: ReversalRequest,
): Promise<Reversed> {
  const published = await publishedBy(store.db, change);
  if (published.length > 0 && !actor?.isOwner)
    throw new UserError(`Only an owner can ${direction} the publishing of a skill.`);
  const tracker = new MoveTracker(store.db, change, direction, force);
  let reversed: Reversed = { kind: "unchanged", direction, change };
  const outcome = await ledger.reverse({
    ...{ change, kind: direction, key, force, route: tracker.route },
    record: async (tx, landed, files) => {
      await tracker.save(tx.db);
      await recordReversal(tx.db, landed, (tracker.lesson ?? files).map(apartFromState));
      const changed = new Set([...files, ...published].map(({ path }) => path));
      const paths = tracker.isFollowed ? [] : change.touched.map(({ path }) => path);
      reversed = {
        kind: "reversed",
        direction,
        change: landed,
        untouched: paths.filter((path) => !changed.has(path)),
      };
      await tell(tx, reversed);
      if (published.length > 0)
        writeShared(workspace, direction === "undo" ? published.map(inverse) : published);
    },
  });
  if (!("reason" in outcome)) return reversed;
  const clashes = outcome.kind === "clashed" ? outcome.clashes : [];
  const paths = new Set(change.touched.map(({ path }) => path));
  const isInTheWay = ({ id, number, touched }: Change): boolean =>
    clashes.length > 0
      ? clashes.some(({ by }) => by === id)
      : number > change.number && touched.some(({ path }) => paths.has(path));
  const blockers = (await findChanges(store.db, change.space, { state: "kept" }))
    .filter(isInTheWay)
    .slice(0, 3);
  return { kind: "blocked", direction, change, reason: outcome.reason, clashes, blockers };
}

/** For the command line and the API. The space's latest chat gets the notice, and the message that `wording` makes of it. */
export function reverseOutsideChat(
  core: Parts & Uses<"settings">,
  request: Omit<ReversalRequest, "key" | "tell">,
  wording: (reply: Reply) => Reply | undefined,
): Promise<Reversed> {
  const tell: ReversalRequest["tell"] = async (tx, outcome) => {
    const chat = await latestChat(tx.db, core.settings, request.change.space);
    if (!chat) return;
    const reply = reversalReply(outcome, chat.isGroup ? request.actor?.name : undefined);
    await addMessage(tx.db, chat, { role: "notice", text: reply.text });
    const message = wording(reply);
    if (message) await core.outbox.enqueue(tx, chat, message);
  };
  return reverse(core, { ...request, key: newId(), tell });
}
