import { UserError } from "../base/errors.ts";
import type { Uses } from "../chat/core.ts";
import { preference, setPreference } from "../store/preferences.ts";
import { type Holder, issue } from "./credentials.ts";

/** The address belongs to no space. It is empty while nothing listens. */
const ADDRESS = ["", "console-address"] as const;

export function rememberAddress({ store }: Uses<"store">, address: string): Promise<void> {
  return setPreference(store.db, ...ADDRESS, address);
}

/** The token is in the fragment, which no link preview, proxy or log ever sees. */
export async function loginLink({ store }: Uses<"store">, holder: Holder): Promise<string> {
  const address = await preference(store.db, ...ADDRESS);
  if (!address)
    throw new UserError("The console is not running. `mull start` serves it, or says why it cannot.");
  return `${address}/#login=${(await issue(store.db, "link", holder)).secret}`;
}
