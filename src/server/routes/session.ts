import { deleteCookie, setCookie } from "hono/cookie";
import { SECOND } from "../../base/time.ts";
import type { Uses } from "../../chat/core.ts";
import { type Caller, type Callers, COOKIE } from "../callers.ts";
import type { Me } from "../contract/shapes.ts";
import { issue, LOGIN_MS, spendLink, withdraw } from "../credentials.ts";
import { DONE, type Handlers, refuse } from "../handler.ts";
import { openApiDocument, VERSION } from "../openapi.ts";

export function sessionHandlers(
  { store, settings }: Uses<"settings" | "store">,
  callers: Callers,
): Handlers<"login" | "logout" | "me" | "openapi"> {
  const describe = ({ credential: { name }, isOperator, isOwner, chat: { account, space } }: Caller): Me => ({
    ...{ name, isOperator, isOwner, account, space },
    ...{ model: settings.MULL_MODEL ?? "", version: VERSION },
  });

  return {
    async login({ http, body }) {
      const link = await spendLink(store.db, body.token);
      const caller = link && (await callers.holderOf(link));
      if (!caller)
        refuse(
          401,
          "That link is used or too old. Get a new one with `mull console`, or /console in a chat.",
        );
      setCookie(http, COOKIE, (await issue(store.db, "login", caller.credential)).secret, {
        ...{ httpOnly: true, sameSite: "Strict", maxAge: LOGIN_MS / SECOND },
        secure: http.req.header("origin")?.startsWith("https:"),
      });
      return describe(caller);
    },
    async logout({ http, caller }) {
      await withdraw(store.db, { id: caller.credential.id, kind: "login" });
      deleteCookie(http, COOKIE);
      return DONE;
    },
    me: ({ caller }) => describe(caller),
    openapi: openApiDocument,
  };
}
