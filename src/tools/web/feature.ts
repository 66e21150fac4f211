import * as z from "zod";
import { defineTool } from "../../agent/tool.ts";
import type { Uses } from "../../chat/core.ts";
import type { Feature } from "../../chat/feature.ts";

export function webFeature({ settings }: Uses<"settings">): Feature {
  const webFetch = defineTool({
    name: "web_fetch",
    description: "Read a web page or PDF.",
    parameters: z.object({ url: z.string(), offset: z.int().min(0).optional() }),
    effects: { bringsOutsideText: true, sendsOut: true, isRepeatable: true },
    run: async ({ url, offset = 0 }, context) => ({
      content: await (await import("./fetch.ts")).fetchPart(settings, url, offset, context),
      source: `the page ${url.replace(/[?#].*/s, "")}`,
    }),
  });
  const webSearch = defineTool({
    name: "web_search",
    description: "Search the web.",
    parameters: z.object({ query: z.string().trim().min(1) }),
    effects: { bringsOutsideText: true, sendsOut: true, isRepeatable: true },
    run: async ({ query }, { signal }) => (await import("./search.ts")).search(settings, query, signal),
  });
  return { tools: settings.SEARXNG_URL || settings.BRAVE_API_KEY ? [webFetch, webSearch] : [webFetch] };
}
