import * as z from "zod";
import { defineTool } from "../agent/tool.ts";
import type { Uses } from "../chat/core.ts";
import type { Feature } from "../chat/feature.ts";
import type { Searcher } from "./search/searcher.ts";
import { hasMoreThanPrompt } from "./search/sources.ts";

export function searchFeature(core: Uses<"settings" | "log" | "store" | "workspace">): Feature {
  let loading: Promise<Searcher> | undefined;
  const searcher = (): Promise<Searcher> => {
    loading ??= import("./search/searcher.ts").then(({ Searcher }) => new Searcher(core));
    return loading;
  };
  const answers = (): Promise<typeof import("./search/answers.ts")> => import("./search/answers.ts");

  return {
    tools: [
      defineTool({
        name: "memory_search",
        description: "Search memory, knowledge and past messages.",
        parameters: z.object({ query: z.string() }),
        effects: { bringsOutsideText: true, isRepeatable: true },
        run: async ({ query }, scope) => (await answers()).searchAnswer(await searcher(), scope, query),
      }),
      defineTool({
        name: "memory_get",
        description: "Read a search hit with its surroundings.",
        parameters: z.object({ id: z.string() }),
        effects: { bringsOutsideText: true, isRepeatable: true },
        run: async ({ id }, scope) => (await answers()).getAnswer(await searcher(), scope, id),
      }),
    ],
    contexts: [
      async (scope, request) => {
        try {
          if (!(await hasMoreThanPrompt(core, scope))) return undefined;
          return await (await answers()).recall(await searcher(), scope, request);
        } catch (err) {
          core.log.warn({ err, space: scope.space }, "recall failed");
          return undefined;
        }
      },
    ],
    close: async () => (await loading)?.close(),
  };
}
