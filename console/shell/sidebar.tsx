import { LogOut, Menu, X } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { signOut } from "../api/session.ts";
import type { Me } from "../api/types.ts";
import { grouped } from "../lib/format.ts";
import { linkTo } from "../lib/route.ts";
import { useAction } from "../lib/use-action.ts";
import type { PageEntry } from "../pages/index.ts";
import { Button } from "../ui/button.tsx";
import { Failure } from "../ui/states.tsx";
import { SpaceLabel, SpaceSwitcher } from "./space-switcher.tsx";
import { ThemeChoice } from "./theme.tsx";

interface Props {
  me: Me;
  space: string;
  pages: PageEntry[];
  current: PageEntry | undefined;
}

/** On a phone it is a bar that opens into the whole screen. */
export function Sidebar({ me, space, pages, current }: Props): VNode {
  const [open, setOpen] = useState(false);
  const leaving = useAction();
  const close = (): void => setOpen(false);
  return (
    <header class={open ? "sidebar open" : "sidebar"}>
      <div class="sidebar-top">
        <span class="brand" title={`Version ${me.version}`}>
          Mull
        </span>
        <Button
          look="quiet"
          icon={open ? X : Menu}
          label="Menu"
          expanded={open}
          onClick={() => setOpen(!open)}
        />
      </div>
      <div class="sidebar-body">
        {me.isOperator ? (
          <SpaceSwitcher me={me} space={space} page={current?.path ?? ""} onSwitch={close} />
        ) : (
          <div class="space card">
            <SpaceLabel name={me.name} id={space} />
          </div>
        )}
        <nav aria-label="Pages">
          {grouped(pages, ({ group }) => group).map(([group, entries]) => (
            <div key={group} class="picks">
              {group && <p class="caption">{group}</p>}
              {entries.map((entry) => (
                <a
                  key={entry.path}
                  href={linkTo(entry.path)}
                  aria-current={entry === current ? "page" : undefined}
                  onClick={close}
                >
                  <entry.icon />
                  {entry.title}
                </a>
              ))}
            </div>
          ))}
        </nav>
        <div class="sidebar-foot row">
          <ThemeChoice />
          <Button look="quiet" icon={LogOut} onClick={() => leaving.run(signOut)}>
            Sign out
          </Button>
        </div>
        <Failure error={leaving.error} />
      </div>
    </header>
  );
}
