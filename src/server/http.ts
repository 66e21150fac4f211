import { existsSync } from "node:fs";
import type { RequestListener } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { getRequestListener } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { routePath } from "hono/route";
import type * as z from "zod";
import { UserError } from "../base/errors.ts";
import type { Core } from "../chat/core.ts";
import { decodeText } from "../text/encoding.ts";
import { type Caller, Callers } from "./callers.ts";
import { type Route, type RouteName, routes } from "./contract/index.ts";
import { ownSiteOnly, strictHeaders } from "./guards.ts";
import { type Handlers, refuse } from "./handler.ts";
import { healthOf, metricsOf } from "./health.ts";
import { changeHandlers } from "./routes/changes.ts";
import { chatHandlers } from "./routes/chat.ts";
import { fileHandlers } from "./routes/files.ts";
import { historyHandlers } from "./routes/history.ts";
import { operatingHandlers } from "./routes/operating.ts";
import { assertSpace, peopleHandlers } from "./routes/people.ts";
import { scheduleHandlers } from "./routes/schedules.ts";
import { sessionHandlers } from "./routes/session.ts";
import { skillHandlers } from "./routes/skills.ts";
import { usageHandlers } from "./routes/usage.ts";
import type { Services } from "./services.ts";

type Env = { Variables: { caller: Caller } };

const KB = 2 ** 10;
const LARGEST_JSON = 4 * KB * KB;
const LARGEST_LOGIN = KB;
/** This module is built into dist/chunks/. */
const CONSOLE = fileURLToPath(new URL("../console", import.meta.url));

export function requestListener(services: Services): RequestListener {
  const { core } = services;
  const callers = new Callers(core);
  const handlers: Handlers<RouteName> = {
    ...sessionHandlers(core, callers),
    ...chatHandlers(services, callers),
    ...historyHandlers(core),
    ...fileHandlers(services),
    ...changeHandlers(core),
    ...skillHandlers(core),
    ...scheduleHandlers(core),
    ...usageHandlers(core),
    ...peopleHandlers(core),
    ...operatingHandlers(services),
  };
  const answers = new Map<number, number>();
  const app = new Hono<Env>();

  app.use(strictHeaders, async (http, next) => {
    http.header("Cache-Control", "no-store");
    await next();
    answers.set(http.res.status, (answers.get(http.res.status) ?? 0) + 1);
  });
  // Monitors call these two by whatever name their network has for this machine.
  app.get("/healthz", (http) => {
    const health = healthOf(core);
    return http.json(health, health.ok ? 200 : 503);
  });
  app.get("/metrics", guard(core, callers, "operator"), async (http) =>
    http.text(await metricsOf(core, answers), 200, {
      "Content-Type": "text/plain; version=0.0.4; charset=utf-8",
    }),
  );
  app.use(ownSiteOnly(core.settings));

  for (const [name, route] of Object.entries<Route>(routes)) {
    const handler = handlers[name as RouteName] as (call: object) => unknown;
    const path = route.path.replace(/\{(\w+)\}/g, ":$1");
    app.on(route.method, path, guard(core, callers, route.access), bounded(core, route), async (http) => {
      const result = await handler({
        ...{ http, caller: http.get("caller"), space: "", id: "", ...http.req.param() },
        query: route.query && parse(route.query, http.req.query()),
        body: await bodyOf(http, route),
      });
      // Parsing drops whatever the contract does not name.
      return typeof route.response === "string"
        ? (result as Response)
        : http.json(route.response.parse(result) as object);
    });
  }
  app.all("/api/*", guard(core, callers, "caller"), () =>
    refuse(404, "There is no such route. /api/openapi.json lists them."),
  );
  serveConsole(app);

  app.notFound((http) => http.json({ error: "There is no such page." }, 404));
  app.onError((error, http) => {
    if (error instanceof HTTPException) return http.json({ error: error.message }, error.status);
    if (error instanceof UserError) return http.json({ error: error.message }, 400);
    core.log.error({ err: error, route: routePath(http) }, "request failed");
    return http.json(
      { error: "That failed because of a fault on Mull's side, which is in the operator's log." },
      500,
    );
  });
  // The platforms' SDKs go on using Node's own Request and Response.
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

/** Comes before the body is read, so that a stranger cannot make Mull hold one. */
function guard(core: Core, callers: Callers, access: Route["access"]): MiddlewareHandler<Env> {
  return async (http, next) => {
    if (access === "link") return next();
    const caller = await callers.admit(http);
    if (access === "operator" && !caller.isOperator) refuse(403, "Only the operator may do that.");
    const space = http.req.param("space");
    if (access === "space" && space !== caller.chat.space) {
      if (!caller.isOperator) refuse(403, "That is another space.");
      await assertSpace(core, space ?? "");
    }
    http.set("caller", caller);
    await next();
  };
}

function bounded({ settings }: Core, { body, access }: Route): MiddlewareHandler {
  return (http, next) => {
    if (!body) return next();
    const json = access === "link" ? LARGEST_LOGIN : LARGEST_JSON;
    const maxSize = body === "bytes" ? settings.MULL_MAX_ATTACHMENT_MB * KB * KB : json;
    const limit = maxSize < KB * KB ? `${maxSize / KB} KB` : `${maxSize / KB / KB} MB`;
    const tooLarge = (): never => refuse(413, `That is larger than the limit of ${limit}.`);
    // A body that nobody has begun to read can be drained, so that the connection stays usable.
    if (Number(http.req.header("content-length")) > maxSize) tooLarge();
    const onError = (): never => {
      http.header("Connection", "close");
      return tooLarge();
    };
    return bodyLimit({ maxSize, onError })(http, next);
  };
}

async function bodyOf(http: Context, { body }: Route): Promise<unknown> {
  if (!body) return undefined;
  const bytes = Buffer.from(await http.req.arrayBuffer());
  if (body === "bytes") return bytes;
  let value: unknown;
  try {
    value = JSON.parse(decodeText(bytes) || "{}");
  } catch {
    refuse(400, "The body is not JSON.");
  }
  return parse(body, value);
}

function parse(schema: z.ZodType, value: unknown): unknown {
  const { data, error } = schema.safeParse(value);
  const faults = error?.issues
    .slice(0, 5)
    .map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
  return faults ? refuse(400, faults.join("; ")) : data;
}

/** Any path without a file's extension is a page of the console. */
function serveConsole(app: Hono<Env>): void {
  if (!existsSync(join(CONSOLE, "index.html"))) {
    app.get("/", () => refuse(404, "This build has no console. `npm run build` makes it."));
    return;
  }
  const index = serveStatic({ root: CONSOLE, path: "index.html" });
  app.get("*", async (http, next) => {
    if (!/\.\w+$/.test(http.req.path)) return index(http, next);
    await next();
    if (http.res.ok && /-\w{8,}\.\w+$/.test(http.req.path))
      http.header("Cache-Control", "max-age=31536000, immutable");
  });
  app.get("*", serveStatic({ root: CONSOLE }));
}
