import { isIP } from "node:net";
import type { MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import type { Settings } from "../base/settings.ts";
import { refuse } from "./handler.ts";

const SELF = ["'self'"];
const NONE = ["'none'"];

export const strictHeaders: MiddlewareHandler = secureHeaders({
  contentSecurityPolicy: {
    ...{ defaultSrc: NONE, baseUri: NONE, frameAncestors: NONE, formAction: NONE },
    ...{ scriptSrc: SELF, styleSrc: SELF, connectSrc: SELF, fontSrc: SELF, manifestSrc: SELF },
    imgSrc: [...SELF, "data:", "blob:"],
  },
  xFrameOptions: "DENY",
  // That is for the proxy that ends TLS to decide.
  strictTransportSecurity: false,
});

/** Another site can point its own name at this machine, but cannot take an IP address or `localhost` as its name. */
export function ownSiteOnly(settings: Settings): MiddlewareHandler {
  return async (http, next) => {
    const { hostname, host } = new URL(http.req.url);
    const published = settings.MULL_PUBLIC_URL ? new URL(settings.MULL_PUBLIC_URL) : undefined;
    const names = ["localhost", settings.MULL_HOST.toLowerCase(), published?.hostname];
    if (!names.includes(hostname) && !isIP(hostname.replace(/^\[|\]$/g, "")))
      refuse(
        403,
        "Mull is not served under that host name. Set MULL_PUBLIC_URL to the address that people use.",
      );
    const origin = http.req.header("origin");
    if (origin !== undefined && origin !== `http://${host}` && origin !== published?.origin)
      refuse(403, "Requests from other sites are refused. Behind a proxy, set MULL_PUBLIC_URL.");
    await next();
  };
}
