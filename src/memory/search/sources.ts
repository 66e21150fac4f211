import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { RunScope } from "../../agent/tool.ts";
import { packageRoot } from "../../base/package.ts";
import type { Uses } from "../../chat/core.ts";
import { textIn } from "../../workspace/file.ts";
import type { Jail } from "../../workspace/jail.ts";

export const SPACE_SOURCES: readonly string[] = ["MEMORY.md", "memory", "knowledge"];
export const SHARED_SOURCE = "shared/knowledge";

let placeholderBytes: number | undefined;

/** The file that every new workspace starts with, told by its size, which spares each reply a read. */
export function isPlaceholder({ roots }: Jail, path: string): boolean {
  if (path !== `${SHARED_SOURCE}/README.md`) return false;
  placeholderBytes ??= statSync(join(packageRoot, "workspace", "knowledge", "README.md")).size;
  const location = join(roots.workspace, "knowledge", "README.md");
  return statSync(location, { throwIfNoEntry: false })?.size === placeholderBytes;
}

function namesIn(folder: string): string[] {
  const isFolder = statSync(folder, { throwIfNoEntry: false })?.isDirectory();
  return isFolder ? readdirSync(folder).filter((name) => !name.startsWith(".")) : [];
}

export function hasSharedKnowledge(jail: Jail): boolean {
  return namesIn(join(jail.roots.workspace, "knowledge")).some(
    (name) => !isPlaceholder(jail, `${SHARED_SOURCE}/${name}`),
  );
}

/** These checks are on every reply's path. They spare most spaces an index, and most starts the code for one. */
export async function hasMoreThanPrompt(core: Uses<"settings" | "store">, scope: RunScope): Promise<boolean> {
  return hasSharedKnowledge(scope.draft.jail) || spaceExceedsPrompt(core, scope);
}

export async function spaceExceedsPrompt(
  { store: { db }, settings }: Uses<"settings" | "store">,
  { space, conversation, draft }: RunScope,
): Promise<boolean> {
  const root = draft.jail.roots.space;
  if (["memory", "knowledge"].some((folder) => namesIn(join(root, folder)).length > 0)) return true;
  const limit = settings.MULL_MAX_MEMORY_CHARS;
  const memoryBytes = statSync(join(root, "MEMORY.md"), { throwIfNoEntry: false })?.size ?? 0;
  // No character takes more than four bytes.
  if (memoryBytes > 4 * limit || (memoryBytes > limit && textIn(draft.read("MEMORY.md")).length > limit))
    return true;
  const contextFrom = db.selectFrom("conversations").select("context_from").where("id", "=", conversation);
  const outside = await db
    .selectFrom("messages")
    .select("id")
    .where("space", "=", space)
    .where((eb) => eb("conversation", "!=", conversation).or("id", "<=", contextFrom))
    .where("role", "in", ["user", "assistant"])
    .limit(1)
    .executeTakeFirst();
  return outside !== undefined;
}
