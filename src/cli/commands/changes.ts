import { UserError } from "../../base/errors.ts";
import { newId } from "../../base/id.ts";
import { oneLine } from "../../base/text.ts";
import { localDate } from "../../base/time.ts";
import { redoButton, subjectOf, titleOf, undoButton } from "../../chat/change-lines.ts";
import { findConversations } from "../../chat/conversations.ts";
import type { Core } from "../../chat/core.ts";
import { addMessage } from "../../chat/messages.ts";
import { unifiedDiff } from "../../chat/patch.ts";
import { recordReversal } from "../../evolution/gates/rejections.ts";
import { type Change, type ChangeFilter, findChange, findChanges } from "../../workspace/changes.ts";
import { ClashError } from "../../workspace/ledger.ts";
import { type Output, show, table, wholeNumber } from "../output.ts";
import { spaceOption } from "../space-option.ts";
import { withHome } from "../with-home.ts";

interface Options extends Output {
  space?: string;
}

const MOST_LISTED = 10_000;

function asJson({ createdAt, ...change }: Change): object {
  return { ...change, createdAt: new Date(createdAt) };
}

function plainTitle({ summary, touched }: Change): string {
  return oneLine(summary || touched.map(({ path }) => path).join(", "), 200);
}

export function history(options: Options & { limit: string }): Promise<void> {
  const limit = wholeNumber(options.limit, "--limit", MOST_LISTED);
  return withHome(async (core) => {
    const changes =
      options.space === undefined
        ? await latestAnywhere(core, limit)
        : await findChanges(core.store.db, await spaceOption(core, options.space), {}, limit);
    const rows = changes.map((change) => [
      localDate(change.createdAt, core.settings.MULL_TIMEZONE),
      ...[change.space, `#${change.number}`, change.origin, change.state, plainTitle(change)],
    ]);
    show(options, changes.map(asJson), table(rows).join("\n") || "No changes yet.");
  });
}

async function latestAnywhere({ store: { db } }: Core, limit: number): Promise<Change[]> {
  const rows = await db
    .selectFrom("changes")
    .select(["id", "space"])
    .orderBy("created_at", "desc")
    .limit(limit)
    .execute();
  return (await Promise.all(rows.map(({ id, space }) => findChanges(db, space, { id })))).flat();
}

export function diff(number: string | undefined, options: Options): Promise<void> {
  return withHome(async (core) => {
    const change = await chosen(core, options, number, {});
    const patch = await unifiedDiff(await core.ledger.diff(change));
    const title = `#${change.number} in ${change.space} (${change.state}): ${plainTitle(change)}`;
    show(options, { ...asJson(change), diff: patch }, title, patch.trimEnd() || "(no difference)");
  });
}

export function reverse(
  kind: "undo" | "redo",
  number: string | undefined,
  options: Options & { force?: boolean },
): Promise<void> {
  const [from, to, verb, button] =
    kind === "undo"
      ? (["kept", "undone", "Undone", redoButton] as const)
      : (["undone", "kept", "Restored", undoButton] as const);
  return withHome(async (core) => {
    const change = await chosen(core, options, number, { state: from });
    const name = `#${change.number} in ${change.space}`;
    const reversed = await core.ledger
      .reverse({
        ...{ change, kind, key: newId(), force: options.force },
        async record(tx, landed, files) {
          await recordReversal(tx.db, landed, files);
          const [chat] = await findConversations(tx.db, { space: change.space });
          if (!chat) return;
          const text = `${verb} #${change.number} by the operator: ${titleOf(change)}`;
          await addMessage(tx.db, chat, { role: "notice", text });
          await core.outbox.enqueue(tx, chat, {
            text,
            buttons: [button(change)],
            subject: subjectOf(change),
          });
        },
      })
      .catch((error: unknown) => {
        if (!(error instanceof ClashError)) throw error;
        const paths = [...new Set(error.clashes.map(({ path }) => JSON.stringify(path)))].join(", ");
        throw new UserError(
          `Cannot ${kind} ${name}: later edits changed the same lines of ${paths}. Nothing has changed. Add --force to lose those edits.`,
        );
      });
    const line = reversed ? `${verb} ${name}: ${plainTitle(change)}` : `${name} is ${to} already.`;
    show(options, { ...asJson({ ...change, state: to }), changed: reversed !== undefined }, line);
  });
}

async function chosen(
  core: Core,
  options: Options,
  typed: string | undefined,
  latest: ChangeFilter,
): Promise<Change> {
  const filter =
    typed === undefined ? latest : { number: wholeNumber(typed.replace(/^#/, ""), "A change", 1e9) };
  const space = options.space === undefined ? await onlySpace(core) : await spaceOption(core, options.space);
  const change = await findChange(core.store.db, space, filter);
  if (change) return change;
  const missing = filter.number ? `change #${filter.number}` : `${filter.state ?? ""} change`.trim();
  throw new UserError(`${space} has no ${missing}. \`mull history\` lists the changes.`);
}

async function onlySpace({ store }: Core): Promise<string> {
  const [only, other] = await store.db.selectFrom("changes").select("space").distinct().limit(2).execute();
  if (!only) throw new UserError("No changes yet.");
  if (other)
    throw new UserError("Several spaces have changes, so name one with --space. `mull history` lists them.");
  return only.space;
}
