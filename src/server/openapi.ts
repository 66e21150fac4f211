import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { packageRoot } from "../base/package.ts";
import { COOKIE } from "./callers.ts";
import { ChatEvent, Fault, type Route, routes } from "./contract/index.ts";

type Json = Record<string, unknown>;

export const VERSION: string = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8")).version;

function schemaOf(type: z.ZodType, io: "input" | "output"): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...schema } = z.toJSONSchema(type, { io });
  return schema;
}

function contentOf(type: Route["response"], io: "input" | "output"): Json {
  if (type === "bytes") return { "application/octet-stream": {} };
  if (type === "events") return { "text/event-stream": { schema: schemaOf(ChatEvent, io) } };
  return { "application/json": { schema: schemaOf(type, io) } };
}

function operationOf(operationId: string, { path, summary, access, query, body, response }: Route): Json {
  const { properties = {}, required = [] } = schemaOf(query ?? z.object({}), "input");
  return {
    operationId,
    summary,
    "x-access": access,
    ...(access === "link" && { security: [] }),
    parameters: [
      ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
        name,
        in: "path",
        required: true,
        schema: { type: "string" },
      })),
      ...Object.entries(properties).map(([name, schema]) => ({
        name,
        in: "query",
        required: required.includes(name),
        schema,
      })),
    ],
    ...(body && { requestBody: { required: true, content: contentOf(body, "input") } }),
    responses: {
      200: { description: "Done.", content: contentOf(response, "output") },
      default: { $ref: "#/components/responses/Fault" },
    },
  };
}

export function openApiDocument(): Json {
  const paths: Record<string, Json> = {};
  for (const [name, route] of Object.entries<Route>(routes))
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(name, route) };
  return {
    openapi: "3.1.0",
    info: { title: "Mull", version: VERSION },
    security: [{ key: [] }, { login: [] }],
    paths,
    components: {
      securitySchemes: {
        key: { type: "http", scheme: "bearer" },
        login: { type: "apiKey", in: "cookie", name: COOKIE },
      },
      responses: { Fault: { description: "Refused or failed.", content: contentOf(Fault, "output") } },
    },
  };
}
