import { ChevronsUpDown } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client.ts";
import type { Me } from "../api/types.ts";
import { linkTo } from "../lib/route.ts";
import { useLoad, useSettled } from "../lib/use-load.ts";
import { Dialog } from "../ui/dialog.tsx";
import { SearchField } from "../ui/fields.tsx";
import { Avatar } from "../ui/layout.tsx";
import { Paged, usePages } from "../ui/paged.tsx";

export function SpaceLabel({ name, id }: { name: string; id: string }): VNode {
  return (
    <>
      <Avatar name={name || id} />
      <span class="truncate">
        <strong class="truncate">{name || id}</strong>
        <span class="truncate small muted">{id}</span>
      </span>
    </>
  );
}

interface Props {
  me: Me;
  space: string;
  page: string;
  onSwitch(): void;
}

export function SpaceSwitcher({ me, space, page, onSwitch }: Props): VNode {
  const [open, setOpen] = useState(false);
  const found = useLoad(() => api("spaces", { query: { q: space } }), [space]);
  const name =
    found.data?.items.find(({ id }) => id === space)?.name ?? (space === me.space ? me.name : space);
  function switched(): void {
    setOpen(false);
    onSwitch();
  }
  return (
    <>
      <button type="button" class="space card" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        <span class="unseen">Switch space:</span>
        <SpaceLabel name={name} id={space} />
        <ChevronsUpDown />
      </button>
      {open && (
        <Dialog title="Switch space" onClose={() => setOpen(false)}>
          <SpaceList me={me} space={space} page={page} onSwitch={switched} />
        </Dialog>
      )}
    </>
  );
}

/** The server searches and pages, so the number of spaces does not matter. */
function SpaceList({ me, space, page, onSwitch }: Props): VNode {
  const [typed, setTyped] = useState("");
  const q = useSettled(typed.trim());
  const spaces = usePages((cursor) => api("spaces", { query: { q, cursor, limit: 30 } }), [q]);
  const link = (id: string, name: string): VNode => (
    <a
      key={id}
      class="space"
      href={linkTo(page, { space: id })}
      aria-current={id === space || undefined}
      onClick={onSwitch}
    >
      <SpaceLabel name={name} id={id} />
    </a>
  );
  return (
    <>
      <SearchField label="Find a person or group" value={typed} onChange={setTyped} />
      <div class="space-list picks">
        {!q && link(me.space, me.name)}
        <Paged pages={spaces} empty={q && <p class="muted">No space has “{q}” in its name or id.</p>}>
          {(items) => items.filter(({ id }) => q || id !== me.space).map(({ id, name }) => link(id, name))}
        </Paged>
      </div>
    </>
  );
}
