import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Actor } from "../../agent/tool.ts";
import { UserError } from "../../base/errors.ts";
import { type Change, touchedBy } from "../../changes/changes.ts";
import { Abandoned, changeOf } from "../../changes/outcome.ts";
import type { Conversation } from "../../chat/conversations.ts";
import type { Uses } from "../../chat/core.ts";
import { isLoaded, SHARED, skillsIn } from "../../skills/catalogue.ts";
import { folderOf } from "../../skills/library.ts";
import type { Db } from "../../store/store.ts";
import { replaceFile, stageFile } from "../../workspace/disk.ts";
import { type FileChange, isSame, removalsFirst } from "../../workspace/file.ts";
import { Jail } from "../../workspace/jail.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { announce } from "../notes.ts";
import { type OwnSkill, ownSkills } from "./skill-life.ts";
import { withoutState } from "./skill-state.ts";

type Parts = Uses<"settings" | "store" | "workspace" | "ledger" | "outbox">;

const PREFIX = "shared/";

export interface Publication {
  name: string;
  /** Under `shared/`. */
  files: FileChange[];
  /** Names the skill and both sides of its diff, and fits in a button. */
  token: string;
}

function digest(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("hex").slice(0, 24);
}

/** What publishing would change in the workspace. The skill's stage and pin stay in the space. */
export function previewPublication({ workspace }: Parts, space: string, skill: OwnSkill): Publication {
  const draft = workspace.draft(space);
  const folder = folderOf(skill);
  const namesake = skillsIn(draft, SHARED)
    .filter(isLoaded)
    .find(({ key }) => key === skill.key);
  const target = namesake ? folderOf(namesake) : PREFIX + folder;
  if (!namesake && draft.kind(target)) throw new UserError(`${target} is taken by something else.`);
  const below = (root: string): string[] => draft.filesAt(root).map((path) => path.slice(root.length));
  const files = [...new Set([...below(folder), ...below(target)])]
    .map((rest) => ({
      path: target + rest,
      before: draft.read(target + rest),
      after: folder + rest === skill.path ? withoutState(skill.file) : draft.read(folder + rest),
    }))
    .filter(({ before, after }) => !isSame(before, after));
  const prints = files.map(({ path, before, after }) => [
    path,
    ...[before, after].map((file) => file && [digest(file.bytes), file.executable]),
  ]);
  return { name: skill.name, files, token: digest(skill.path) + digest(JSON.stringify(prints)) };
}

/** Publishes just what the preview with this token showed, as a change of the owner's space. */
export async function publish(
  core: Parts,
  conversation: Conversation,
  actor: Actor,
  token: string,
  key: string,
): Promise<Change | undefined> {
  if (!actor.isOwner) throw new UserError("Only an owner can publish a skill.");
  const { space } = conversation;
  const skills = await ownSkills(core.store.db, core.workspace.draft(space));
  const skill = skills.find(({ path }) => token.startsWith(digest(path)));
  const preview = skill && previewPublication(core, space, skill);
  if (preview?.files.length === 0) return undefined;
  if (preview?.token !== token)
    throw new UserError("The skill has changed since that diff, so nothing was published. Ask for it again.");
  const { name, files } = preview;
  const outcome = await core.ledger.land({
    ...{ space, origin: "chat", run: key, key, files: [], isConfirmed: true },
    summary: `Published ${name} for everyone`,
    elsewhere: files.map(touchedBy),
    record: async (tx, change) => {
      for (const file of files) {
        for (const side of ["before", "after"] as const) {
          const version = file[side];
          if (!version) continue;
          const content = { bytes: version.bytes, executable: version.executable ? 1 : 0 } as const;
          const row = { space, run: key, path: file.path, side, ...content };
          await tx.db.insertInto("publications").values(row).execute();
        }
      }
      await announce(core, tx, conversation, change, []);
      writeShared(core.workspace, files);
    },
  });
  return changeOf(outcome);
}

/** What a change did to the workspace, which for most is nothing. */
export async function publishedBy(db: Db, { space, run, touched }: Change): Promise<FileChange[]> {
  if (!touched.some(({ path }) => path.startsWith(PREFIX))) return [];
  const rows = await db
    .selectFrom("publications")
    .selectAll()
    .where((eb) => eb.and({ space, run }))
    .execute();
  const files = new Map<string, FileChange>();
  for (const { path, side, bytes, executable } of rows) {
    const file = files.get(path) ?? { path, before: undefined, after: undefined };
    files.set(path, { ...file, [side]: { bytes, executable: executable === 1 } });
  }
  return [...files.values()];
}

/** Call last in the transaction that records it. It refuses if anyone has edited one of the files meanwhile. */
export function writeShared(workspace: Workspace, files: FileChange[]): void {
  const { roots, maxFileBytes } = workspace.jail("");
  const jail = new Jail({ ...roots, space: roots.workspace }, maxFileBytes);
  const staging = join(workspace.home.staging, "published");
  const staged = removalsFirst(files).map(({ path, before, after }, index) => {
    const inside = path.slice(PREFIX.length);
    const current = jail.read(inside);
    if (!isSame(current, before) && !isSame(current, after))
      throw new Abandoned({ kind: "refused", reason: `${path} has been edited since.` });
    return { inside, file: after && stageFile(join(staging, `${index}`), after) };
  });
  for (const { inside, file } of staged) replaceFile(jail, inside, file);
}
