import { localDate } from "../../base/time.ts";
import { createKey, listKeys, revokeKey } from "../../server/credentials.ts";
import { type Output, show } from "../output.ts";
import { spaceOption } from "../space-option.ts";
import { openCore } from "../with-home.ts";

export async function list(options: Output): Promise<void> {
  await using core = await openCore();
  const keys = await listKeys(core.store.db);
  const lines = keys.map(({ id, name, space, usedAt }) => {
    const used = usedAt ? `last used ${localDate(usedAt, core.settings.MULL_TIMEZONE)}` : "never used";
    return `${id}  ${name} (${space ?? "operator"}, ${used})`;
  });
  show(options, keys, lines.join("\n") || "There are no keys. `mull keys create NAME` makes one.");
}

export async function create(name: string, options: Output & { space?: string }): Promise<void> {
  await using core = await openCore();
  const space = options.space === undefined ? null : await spaceOption(core, options.space);
  const key = await createKey(core.store.db, name, space);
  show(options, key, key.secret);
  if (!options.json)
    console.error(
      `Key ${key.id} opens ${key.space ?? "everything"}. Copy it now, since it is not shown again.`,
    );
}

export async function revoke(id: string, options: Output): Promise<void> {
  await using core = await openCore();
  await revokeKey(core.store.db, id);
  show(options, { id }, `Revoked key ${id}.`);
}
