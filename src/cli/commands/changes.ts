import type { Actor } from "../../agent/tool.ts";
import { UserError } from "../../base/errors.ts";
import { localDate } from "../../base/time.ts";
import { type Change, type ChangeFilter, findChange, findChanges } from "../../changes/changes.ts";
import { formatForTerminal } from "../../channels/terminal/format.ts";
import { OPERATOR } from "../../chat/accounts.ts";
import type { Uses } from "../../chat/core.ts";
import { unifiedDiff } from "../../chat/patch.ts";
import { type Direction, reverseOutsideChat } from "../../evolution/undo.ts";
import { reversalReply } from "../../evolution/undo-replies.ts";
import { filesOf } from "../../evolution/upkeep/history.ts";
import type { Db } from "../../store/store.ts";
import { oneLine } from "../../text/strings.ts";
import { type Output, show, table, wholeNumber } from "../output.ts";
import { spaceOption } from "../space-option.ts";
import { openCore } from "../with-home.ts";

interface Options extends Output {
  space?: string;
}

const MOST_LISTED = 10_000;
const ACTOR: Actor = { account: OPERATOR, name: "the operator", isOwner: true };

function asJson({ createdAt, ...change }: Change): object {
  return { ...change, createdAt: new Date(createdAt) };
}

function plainTitle({ summary, touched }: Change): string {
  return oneLine(summary || touched.map(({ path }) => path).join(", "), 200);
}

export async function history(options: Options & { limit: string }): Promise<void> {
  const limit = wholeNumber(options.limit, "--limit", MOST_LISTED);
  await using core = await openCore();
  const changes =
    options.space === undefined
      ? await latestAnywhere(core.store.db, limit)
      : await findChanges(core.store.db, await spaceOption(core, options.space), {}, limit);
  const rows = changes.map((change) => [
    localDate(change.createdAt, core.settings.MULL_TIMEZONE),
    ...[change.space, `#${change.number}`, change.origin, change.state, plainTitle(change)],
  ]);
  show(options, changes.map(asJson), table(rows).join("\n") || "No changes yet.");
}

async function latestAnywhere(db: Db, limit: number): Promise<Change[]> {
  const rows = await db
    .selectFrom("changes")
    .select(["id", "space"])
    .orderBy("created_at", "desc")
    .limit(limit)
    .execute();
  return (await Promise.all(rows.map(({ id, space }) => findChanges(db, space, { id })))).flat();
}

export async function diff(number: string | undefined, options: Options): Promise<void> {
  await using core = await openCore();
  const change = await chosen(core, options, number, {});
  const patch = await unifiedDiff(await filesOf(core, change));
  const title = `#${change.number} in ${change.space} (${change.state}): ${plainTitle(change)}`;
  show(options, { ...asJson(change), diff: patch }, title, patch.trimEnd() || "(no difference)");
}

export async function reverse(
  kind: Direction,
  number: string | undefined,
  options: Options & { force?: boolean },
): Promise<void> {
  await using core = await openCore();
  const change = await chosen(core, options, number, { state: kind === "undo" ? "kept" : "undone" });
  const request = { direction: kind, change, actor: ACTOR, force: options.force };
  const outcome = await reverseOutsideChat(core, request, (reply) => ({
    ...reply,
    text: `From the operator: ${reply.text}`,
  }));
  const message = formatForTerminal(reversalReply(outcome).text, false);
  if (outcome.kind === "blocked") {
    const hint =
      outcome.clashes.length > 0 ? `\n\nOn the command line, add --force to ${kind} it anyway.` : "";
    throw new UserError(message + hint);
  }
  show(options, { ...asJson(outcome.change), changed: outcome.kind === "reversed", message }, message);
}

async function chosen(
  core: Uses<"store" | "workspace">,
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

async function onlySpace({ store }: Uses<"store" | "workspace">): Promise<string> {
  const [only, other] = await store.db.selectFrom("changes").select("space").distinct().limit(2).execute();
  if (!only) throw new UserError("No changes yet.");
  if (other)
    throw new UserError("Several spaces have changes, so name one with --space. `mull history` lists them.");
  return only.space;
}
