import type { VNode } from "preact";
import { api, hasStatus } from "../../api/client.ts";
import { useLoad } from "../../lib/use-load.ts";
import { Page } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/states.tsx";
import type { PageProps } from "../props.ts";
import { FileBrowser, Searchable } from "./browser.tsx";

async function filesBelow(space: string, path: string): Promise<string[]> {
  const { items } = await api("files", { space, query: { path } }).catch((error) => {
    if (hasStatus(error, 404)) return { items: [] };
    throw error;
  });
  const nested = items.map((item) => (item.isFolder ? filesBelow(space, item.path) : [item.path]));
  return (await Promise.all(nested)).flat();
}

export function MemoryPage({ space, params }: PageProps): VNode {
  const notes = useLoad(() => filesBelow(space, "memory"), []);
  return (
    <Page
      wide
      title="Memory"
      lead="What Mull remembers and how it behaves, as plain Markdown that you can edit."
    >
      <Searchable space={space}>
        <Loaded load={notes}>
          {(paths) => (
            <FileBrowser
              page="memory"
              space={space}
              paths={["MEMORY.md", "AGENT.md", ...paths.toSorted().reverse()]}
              path={params.path ?? "MEMORY.md"}
              onChange={notes.reload}
            />
          )}
        </Loaded>
      </Searchable>
    </Page>
  );
}
