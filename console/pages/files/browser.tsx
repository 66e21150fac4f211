import { FileText, SearchX } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client.ts";
import { linkTo } from "../../lib/route.ts";
import { useLoad, useSettled } from "../../lib/use-load.ts";
import { Button } from "../../ui/button.tsx";
import { SearchField } from "../../ui/fields.tsx";
import { When } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { FileEditor } from "./editor.tsx";

const AT_A_TIME = 30;

interface Props {
  page: string;
  space: string;
  paths: string[];
  path: string;
  onChange(): unknown;
}

export function FileBrowser({ page, space, paths, path, onChange }: Props): VNode {
  const [limit, setLimit] = useState(AT_A_TIME);
  return (
    <div class="split">
      <nav class="picks" aria-label="Files">
        {paths.slice(0, limit).map((listed) => (
          <a
            key={listed}
            href={linkTo(page, { path: listed })}
            title={listed}
            aria-current={listed === path || undefined}
          >
            <FileText />
            <span class="truncate">{listed.replace(`${page}/`, "")}</span>
          </a>
        ))}
        {paths.length > limit && (
          <Button look="quiet" onClick={() => setLimit(limit * 4)}>
            {paths.length - limit} more
          </Button>
        )}
      </nav>
      <FileEditor space={space} path={path} onChange={onChange} />
    </div>
  );
}

/** Shows its children until something is typed, and then what Mull's own search finds. */
export function Searchable({ space, children }: { space: string; children: ComponentChildren }): VNode {
  const [typed, setTyped] = useState("");
  const q = useSettled(typed.trim());
  return (
    <>
      <SearchField label="Search files and past chats" value={typed} onChange={setTyped} />
      {q && typed ? <Hits space={space} q={q} onOpen={() => setTyped("")} /> : children}
    </>
  );
}

function Hits({ space, q, onOpen }: { space: string; q: string; onOpen(): void }): VNode {
  const hits = useLoad(() => api("search", { space, query: { q, limit: 20 } }), [q]);
  const linkFor = (path: string): string =>
    linkTo(/^(shared\/)?knowledge\//.test(path) ? "knowledge" : "memory", { path });
  return (
    <Loaded load={hits}>
      {({ items }) =>
        items.length === 0 ? (
          <Empty icon={SearchX} title="Nothing found">
            Try fewer words, or other ones.
          </Empty>
        ) : (
          <ul class="card rows" aria-label="Results">
            {items.map(({ id, source, path, text, at }) => (
              <li key={id}>
                <p class="small muted">
                  {path ? (
                    <a href={linkFor(path)} onClick={onOpen}>
                      {path}
                    </a>
                  ) : (
                    source
                  )}{" "}
                  · <When at={at} />
                </p>
                <p class="verbatim">{text}</p>
              </li>
            ))}
          </ul>
        )
      }
    </Loaded>
  );
}
