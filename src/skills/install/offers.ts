import { hash } from "node:crypto";
import { parse } from "node:path";
import * as z from "zod";
import { UserError } from "../../base/errors.ts";
import { newId } from "../../base/id.ts";
import { passGates } from "../../changes/gate.ts";
import { changeOf } from "../../changes/outcome.ts";
import { savedLine } from "../../chat/change-lines.ts";
import type { Conversation } from "../../chat/conversations.ts";
import type { Uses } from "../../chat/core.ts";
import type { CommandContext } from "../../chat/feature.ts";
import type { Db, Tx } from "../../store/store.ts";
import { literal, oneLine, plural } from "../../text/strings.ts";
import type { Draft } from "../../workspace/draft.ts";
import { OWN } from "../catalogue.ts";
import { builtinSkillsUntouched } from "../gates.ts";
import type { Bundle } from "./bundle.ts";
import { type Placement, planPlacements, putInSpace } from "./place.ts";
import { readFile } from "./sources.ts";
import { filesInZip } from "./zip.ts";

// An open offer is the subject of the message that makes it, so it survives a restart.

type Parts = Uses<"settings" | "store" | "workspace" | "ledger" | "outbox">;

const offerSchema = z.object({ account: z.string(), path: z.string(), digest: z.string() });
type Offer = z.infer<typeof offerSchema>;

const MOST_SKILLS = 10;
const MOST_FILES_NAMED = 20;
const OVER = "That offer is over. Send the file again to install it.";

export async function offerInstall(
  core: Parts,
  tx: Tx,
  conversation: Conversation,
  account: string,
  path: string,
): Promise<void> {
  const draft = core.workspace.draft(conversation.space);
  const bytes = draft.read(path)?.bytes;
  if (!bytes || (!/\.md$/i.test(path) && !(await filesInZip(bytes).catch(() => false)))) return;
  try {
    const { bundles, problems } = await readFile(path, bytes, parse(path).name, core.settings);
    if (problems[0]) throw new UserError(problems[0]);
    if (bundles.length === 0) return;
    if (bundles.length > MOST_SKILLS) throw new UserError(`Send at most ${MOST_SKILLS} skills at once.`);
    const placements = install(draft, bundles);
    const refused = await passGates([builtinSkillsUntouched], {
      origin: "import",
      files: draft.changes,
      view: draft,
    });
    if (refused) throw new UserError(refused.reason);
    if (placements.length === 0)
      return await core.outbox.enqueue(tx, conversation, { text: "That is already installed." });

    const id = newId();
    const offer: Offer = { account, path, digest: hash("sha256", bytes) };
    const text = [
      ...placements.map(describe),
      "A skill tells me what to do, so install only one that you trust.",
    ];
    const buttons = [
      { label: "Install", data: `install:${id}` },
      { label: "Cancel", data: `no-install:${id}` },
    ];
    const reply = { text: text.join("\n\n"), buttons, subject: JSON.stringify(offer) };
    await core.outbox.enqueue(tx, conversation, reply, keyOf(id));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const text = literal(`I can't install ${parse(path).base}. ${oneLine(error.message, 500)}`);
    await core.outbox.enqueue(tx, conversation, { text });
  }
}

export async function acceptOffer(core: Parts, context: CommandContext): Promise<string | undefined> {
  const { conversation, args: id, key } = context;
  const { space } = conversation;
  const { path, digest } = await openOffer(core.store.db, context);
  const draft = core.workspace.draft(space);
  const bytes = draft.read(path)?.bytes;
  if (!bytes || hash("sha256", bytes) !== digest)
    return `${literal(path)} has changed since I described it, so nothing was installed. Send it again.`;

  const { bundles } = await readFile(path, bytes, parse(path).name, core.settings);
  install(draft, bundles);
  const outcome = await core.ledger.land({
    ...{ space, origin: "import", run: key, key, files: draft.changes },
    async record(tx, change) {
      await closeOffer(tx.db, id);
      // Under the command's key, so that repeating the press after a crash adds no second answer.
      await core.outbox.enqueue(tx, conversation, savedLine(change), key);
    },
  });
  if (changeOf(outcome)) return undefined;
  await closeOffer(core.store.db, id);
  return "That is already installed.";
}

export async function declineOffer({ store }: Parts, context: CommandContext): Promise<string> {
  await openOffer(store.db, context);
  await closeOffer(store.db, context.args);
  return "Not installed.";
}

function install(draft: Draft, bundles: Bundle[]): Placement[] {
  const placements = planPlacements(draft, OWN, bundles).filter(({ effect }) => effect !== "none");
  for (const { folder, bundle } of placements) putInSpace(draft, folder, bundle.files);
  return placements;
}

function describe({ bundle: { name, description, files, leftOut }, effect }: Placement): string {
  const listed = (paths: string[]): string => {
    const named = paths.slice(0, MOST_FILES_NAMED).map((path) => literal(oneLine(path, 80)));
    return named.join(", ") + (paths.length > named.length ? ` and ${paths.length - named.length} more` : "");
  };
  return [
    `Install the skill **${literal(oneLine(name, 64))}**?`,
    literal(oneLine(description, 300)),
    `${plural(files.size, "file")}: ${listed([...files.keys()])}`,
    ...(leftOut.length > 0 ? [`Left out: ${listed(leftOut)}`] : []),
    ...(effect === "replaces" ? ["It replaces your skill of that name."] : []),
  ].join("\n");
}

async function openOffer(db: Db, { conversation, actor, args: id }: CommandContext): Promise<Offer> {
  const row = await db
    .selectFrom("outbox")
    .select("subject")
    .where((eb) => eb.and({ key: keyOf(id), space: conversation.space }))
    .executeTakeFirst();
  if (!row?.subject) throw new UserError(OVER);
  const offer = offerSchema.parse(JSON.parse(row.subject));
  if (offer.account !== actor.account) throw new UserError("Only the person who sent that file can answer.");
  return offer;
}

async function closeOffer(db: Db, id: string): Promise<void> {
  await db.updateTable("outbox").set({ subject: null }).where("key", "=", keyOf(id)).execute();
}

function keyOf(id: string): string {
  return `install-${id}`;
}
