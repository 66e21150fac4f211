import * as z from "zod";

export interface Route {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** With `{name}` for a parameter. */
  path: string;
  summary: string;
  /**
   * - `operator`: the operator alone.
   * - `space`: the operator, and a key or login of the space in the path.
   * - `caller`: any key or login. It concerns only the caller.
   * - `link`: the body holds a one-time login token.
   */
  access: "operator" | "space" | "caller" | "link";
  query?: z.ZodObject;
  /** JSON, or a file's raw bytes. */
  body?: z.ZodType | "bytes";
  /** JSON, a download, or a stream of `ChatEvent`. */
  response: z.ZodType | "bytes" | "events";
}

export const limit = z.coerce.number().int().min(1).max(200).default(50);

export const paging = z.object({
  limit,
  cursor: z.string().max(1000).optional().describe("The `next` of the page before."),
});

export function listOf<Item extends z.ZodType>(item: Item): z.ZodObject<{ items: z.ZodArray<Item> }> {
  return z.object({ items: z.array(item) });
}

export function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; next: z.ZodNullable<z.ZodString> }> {
  return listOf(item).extend({ next: z.string().nullable() });
}
