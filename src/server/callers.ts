import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import { LRUCache } from "lru-cache";
import { MINUTE, SECOND } from "../base/time.ts";
import { findAccount, firstSpaceOf, keyAccountId, OPERATOR } from "../chat/accounts.ts";
import type { Conversation } from "../chat/conversations.ts";
import type { Uses } from "../chat/core.ts";
import { type Credential, findCredential, withdraw } from "./credentials.ts";
import { refuse } from "./handler.ts";
import { webChatOf } from "./web-messages.ts";

type Parts = Uses<"settings" | "store" | "access" | "channels">;

export const COOKIE = "mull_login";

export interface Caller {
  credential: Credential;
  isOperator: boolean;
  isOwner: boolean;
  /** Their web chat, which also names their account and space. */
  chat: Conversation;
}

/** Says who a request is from, and holds each caller to their rate. */
export class Callers {
  private readonly minutes = new LRUCache<string, { endsAt: number; calls: number }>({ max: 10_000 });
  private readonly core: Parts;

  constructor(core: Parts) {
    this.core = core;
  }

  async identify(http: Context): Promise<Caller | undefined> {
    const header = http.req.header("authorization");
    const key = header && /^Bearer +(\S+)$/i.exec(header)?.[1];
    const secret = key ?? getCookie(http, COOKIE);
    const credential = secret && (await findCredential(this.core.store.db, key ? "key" : "login", secret));
    return credential ? this.holderOf(credential) : undefined;
  }

  async admit(http: Context): Promise<Caller> {
    const caller = await this.identify(http);
    if (!caller) {
      http.header("WWW-Authenticate", "Bearer");
      refuse(401, "This needs an API key, or a login from `mull console` or /console.");
    }
    this.count(http, caller.credential.id);
    return caller;
  }

  /** A key or login opens nothing while its holder has no access. A login ends when its person leaves the space. */
  async holderOf(credential: Credential): Promise<Caller | undefined> {
    const { store, access, channels } = this.core;
    const { space } = credential;
    const id = credential.account ?? (space === null ? OPERATOR : keyAccountId(space));
    const account = await findAccount(store.db, id);
    if (space === null) {
      const chat = webChatOf(account ?? { id, space: firstSpaceOf(id) });
      return { credential, isOperator: true, isOwner: true, chat };
    }
    if (account?.space !== space) return void (await withdraw(store.db, { id: credential.id }));
    const chat = webChatOf(account);
    if (!(await access.isAdmitted(id, channels, chat))) return undefined;
    return { credential, isOperator: false, isOwner: access.isOwner(account), chat };
  }

  private count(http: Context, id: string): void {
    const limit = this.core.settings.MULL_MAX_API_CALLS_PER_MINUTE;
    const known = this.minutes.get(id);
    const now = performance.now();
    const minute = known && known.endsAt > now ? known : { endsAt: now + MINUTE, calls: 0 };
    this.minutes.set(id, minute);
    if (++minute.calls <= limit) return;
    const seconds = Math.ceil((minute.endsAt - now) / SECOND);
    http.header("Retry-After", String(seconds));
    refuse(429, `That is more than ${limit} calls a minute. Try again in ${seconds} s.`);
  }
}
