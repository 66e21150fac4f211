import type { RunScope } from "../../agent/tool.ts";
import { firstSpaceOf } from "../../chat/accounts.ts";

type Asker = Pick<RunScope, "actor" | "space" | "isPrivate">;

/** Everyone in a group reads the results, so there the group must be named, whoever asks. */
export function isSharedWith(audience: readonly string[], { actor, space, isPrivate }: Asker): boolean {
  if (!actor) return false;
  const names = audience.map((name) => name.toLowerCase());
  if (names.includes("everyone")) return true;
  if (!isPrivate) return names.some((name) => firstSpaceOf(name).toLowerCase() === space.toLowerCase());
  return actor.isOwner || names.includes(actor.account.toLowerCase());
}
