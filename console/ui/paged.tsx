import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { useAction } from "../lib/use-action.ts";
import { type Load, useLoad } from "../lib/use-load.ts";
import { Button } from "./button.tsx";
import { Loaded } from "./states.tsx";

interface Slice<Item> {
  items: Item[];
  next: string | null;
}

export interface Pages<Item> extends Load<Slice<Item>> {
  more(): Promise<void>;
}

/** A list that grows by a page at a time. A reload fetches every page on show, so that none goes stale. */
export function usePages<Item>(
  load: (cursor?: string) => Promise<Slice<Item>>,
  inputs: unknown[],
  refreshMs?: number,
): Pages<Item> {
  const shown = useMemo(() => ({ pages: [] as Slice<Item>[], wanted: 1 }), inputs);
  const list = useLoad(
    async () => {
      const isGrowing = shown.wanted > shown.pages.length;
      const pages = isGrowing ? [...shown.pages] : [];
      while (pages.length < shown.wanted && pages.at(-1)?.next !== null) {
        pages.push(await load(pages.at(-1)?.next ?? undefined));
      }
      Object.assign(shown, { pages, wanted: pages.length });
      return { items: pages.flatMap(({ items }) => items), next: pages.at(-1)?.next ?? null };
    },
    inputs,
    refreshMs,
  );
  function more(): Promise<void> {
    shown.wanted = shown.pages.length + 1;
    return list.reload();
  }
  return { ...list, more };
}

interface Props<Item> {
  pages: Pages<Item>;
  empty: ComponentChildren;
  children(items: Item[]): ComponentChildren;
}

export function Paged<Item>({ pages, empty, children }: Props<Item>): VNode {
  const action = useAction();
  return (
    <Loaded load={pages}>
      {({ items, next }) => (
        <>
          {items.length > 0 ? children(items) : empty}
          {next && (
            <Button busy={action.busy} onClick={() => action.run(pages.more)}>
              Show more
            </Button>
          )}
        </>
      )}
    </Loaded>
  );
}
