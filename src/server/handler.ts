import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type * as z from "zod";
import type { Caller } from "./callers.ts";
import type { ResponseOf, RouteName, Routes } from "./contract/routes.ts";

/** A request that has passed its access check, with its query and body parsed. */
export interface Call<Name extends RouteName = RouteName> {
  http: Context;
  caller: Name extends "login" ? undefined : Caller;
  /** The path's parameters, empty where it has none. */
  space: string;
  id: string;
  query: Routes[Name] extends { query: z.ZodType } ? z.output<Routes[Name]["query"]> : undefined;
  body: Routes[Name] extends { body: infer Body }
    ? Body extends z.ZodType
      ? z.output<Body>
      : Buffer
    : undefined;
}

export type Handlers<Names extends RouteName> = {
  [Name in Names]: (call: Call<Name>) => ResponseOf<Name> | Promise<ResponseOf<Name>>;
};

export const DONE = { ok: true } as const;

export function refuse(status: ContentfulStatusCode, message: string): never {
  throw new HTTPException(status, { message });
}

export function found<Thing>(thing: Thing | undefined, what: string): Thing {
  return thing ?? refuse(404, `There is no such ${what}.`);
}
