import { BookOpen } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client.ts";
import { go } from "../../lib/route.ts";
import { useLoad } from "../../lib/use-load.ts";
import { Page } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { toast } from "../../ui/toast.tsx";
import { Uploader } from "../../ui/uploader.tsx";
import type { PageProps } from "../props.ts";
import { FileBrowser, Searchable } from "./browser.tsx";

export function KnowledgePage({ space, params }: PageProps): VNode {
  const files = useLoad(() => api("knowledge", { space }), []);
  // An upload may replace the open document, which is then loaded anew.
  const [uploads, setUploads] = useState(0);

  async function upload(file: File, replace: boolean): Promise<void> {
    const { path } = await api("upload", {
      space,
      query: { name: file.name, to: "knowledge", replace },
      body: file,
    });
    await files.reload();
    setUploads((count) => count + 1);
    go("knowledge", { space, path });
    toast(`Added ${path}.`);
  }

  return (
    <Page wide title="Knowledge" lead="Documents that Mull searches when a question needs them.">
      <Searchable space={space}>
        <Uploader what="a document" upload={upload} />
        <Loaded load={files}>
          {({ items }) => {
            const paths = items.map(({ path }) => path);
            const path = paths.find((listed) => listed === params.path) ?? paths[0];
            return path ? (
              <FileBrowser
                key={uploads}
                page="knowledge"
                space={space}
                paths={paths}
                path={path}
                onChange={files.reload}
              />
            ) : (
              <Empty icon={BookOpen} title="No documents yet">
                Add a handbook, a price list or your notes, and ask about them in any chat.
              </Empty>
            );
          }}
        </Loaded>
      </Searchable>
    </Page>
  );
}
