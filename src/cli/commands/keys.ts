import { localDate } from "../../base/time.ts";
import { printable } from "../../channels/terminal/format.ts";
import { createKey, listKeys, revokeKey } from "../../server/credentials.ts";
import { spaceOption } from "../space-option.ts";
import { withHome } from "../with-home.ts";

export function list({ json }: { json?: boolean } = {}): Promise<void> {
  return withHome(async ({ store, settings }) => {
    const keys = await listKeys(store.db);
    if (json) return console.log(JSON.stringify(keys, null, 2));
    for (const { id, name, space, usedAt } of keys) {
      const used = usedAt ? `last used ${localDate(usedAt, settings.MULL_TIMEZONE)}` : "never used";
      console.log(`${id}  ${printable(name)} (${space ?? "operator"}, ${used})`);
    }
    if (keys.length === 0) console.log("There are no keys. `mull keys create NAME` makes one.");
  });
}

export function create(
  name: string,
  { space, json }: { space?: string; json?: boolean } = {},
): Promise<void> {
  return withHome(async (core) => {
    const key = await createKey(
      core.store.db,
      name,
      space === undefined ? null : await spaceOption(core, space),
    );
    if (json) return console.log(JSON.stringify(key, null, 2));
    console.log(key.secret);
    console.error(
      `Key ${key.id} opens ${key.space ?? "everything"}. Copy it now, since it is not shown again.`,
    );
  });
}

export function revoke(id: string): Promise<void> {
  return withHome(async ({ store }) => {
    await revokeKey(store.db, id);
    console.log(`Revoked key ${id}.`);
  });
}
