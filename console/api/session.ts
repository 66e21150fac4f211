import { api, hasStatus, STORED_KEY } from "./client.ts";
import type { Me } from "./types.ts";

/** All tabs share the cookie, so each must learn when another has changed who is signed in. */
export const logins = new BroadcastChannel("mull-login");

export const hasLoginLink = (): boolean => location.hash.startsWith("#login=");

/** Spends the login link in the address if there is one, and else asks who is signed in. */
export async function resume(): Promise<Me | undefined> {
  if (hasLoginLink()) {
    const token = location.hash.slice("#login=".length);
    history.replaceState(null, "", location.pathname);
    // A key would win over the cookie.
    sessionStorage.removeItem(STORED_KEY);
    const me = await api("login", { body: { token } });
    logins.postMessage(null);
    return me;
  }
  return api("me").catch((error) => {
    if (hasStatus(error, 401)) return undefined;
    throw error;
  });
}

export async function signInWithKey(typed: string): Promise<Me> {
  const key = typed.trim();
  if (!/^mull_\w+$/.test(key))
    throw new Error("That is not a key. A key starts with mull_ and has no spaces.");
  sessionStorage.setItem(STORED_KEY, key);
  return api("me").catch((error) => {
    sessionStorage.removeItem(STORED_KEY);
    throw hasStatus(error, 401) ? new Error("Mull does not know that key. It may have been revoked.") : error;
  });
}

export async function signOut(): Promise<void> {
  // This also drops unsaved edits, which the next person at this tab must not see.
  sessionStorage.clear();
  await api("logout").catch((error) => {
    if (!hasStatus(error, 401)) throw error;
  });
  location.replace(location.pathname);
}
