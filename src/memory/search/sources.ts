import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { RunScope } from "../../agent/tool.ts";
import { packageRoot } from "../../base/package.ts";
import type { Core } from "../../chat/core.ts";
import type { Jail } from "../../workspace/jail.ts";

export const SPACE_SOURCES: readonly string[] = ["MEMORY.md", "memory", "knowledge"];
export const SHARED_SOURCE = "shared/knowledge";

let placeholderBytes: number | undefined;

/** The file that every new workspace starts with, as long as nobody has changed it. */
export function isPlaceholder({ roots }: Jail, path: string): boolean {
  if (path !== `${SHARED_SOURCE}/README.md`) return false;
  placeholderBytes ??= statSync(join(packageRoot, "workspace", "knowledge", "README.md")).size;
  const location = join(roots.workspace, "knowledge", "README.md");
  return statSync(location, { throwIfNoEntry: false })?.size === placeholderBytes;
}

export function hasSharedKnowledge(jail: Jail): boolean {
  const folder = join(jail.roots.workspace, "knowledge");
  return (
    existsSync(folder) &&
    readdirSync(folder).some(
      (name) => !name.startsWith(".") && !isPlaceholder(jail, `${SHARED_SOURCE}/${name}`),
    )
  );
}

/** These checks are on every reply's path. They spare most spaces an index, and most starts the code for one. */
export async function hasMoreThanPrompt(core: Core, scope: RunScope): Promise<boolean> {
  return hasSharedKnowledge(scope.draft.jail) || spaceExceedsPrompt(core, scope);
}

export async function spaceExceedsPrompt(
  { store: { db }, settings }: Core,
  { space, conversation, draft }: RunScope,
): Promise<boolean> {
  const root = draft.jail.roots.space;
  if (existsSync(`${root}/memory`) || existsSync(`${root}/knowledge`)) return true;
  const memoryBytes = statSync(`${root}/MEMORY.md`, { throwIfNoEntry: false })?.size ?? 0;
  if (memoryBytes > settings.MULL_MAX_MEMORY_CHARS) return true;
  const contextFrom = db.selectFrom("conversations").select("context_from").where("id", "=", conversation);
  const outside = await db
    .selectFrom("messages")
    .select("id")
    .where("space", "=", space)
    .where((eb) => eb("conversation", "!=", conversation).or("id", "<=", contextFrom))
    .limit(1)
    .executeTakeFirst();
  return outside !== undefined;
}
