import { ChevronRight } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { moment, relative } from "../lib/format.ts";

interface Titled {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({
  title,
  lead,
  wide,
  actions,
  children,
}: Titled & { lead: string; wide?: boolean }): VNode {
  return (
    <div class={wide ? "page wide stack" : "page stack"}>
      <header class="page-head row">
        <div class="grow">
          <h1>{title}</h1>
          <p class="muted">{lead}</p>
        </div>
        {actions}
      </header>
      {children}
    </div>
  );
}

export function Section({ title, actions, children }: Titled): VNode {
  return (
    <section class="stack tight">
      <div class="row">
        <h2 class="grow">{title}</h2>
        {actions}
      </div>
      {children}
    </section>
  );
}

/** Its content is drawn, and so loaded, only while it is open. */
export function Fold(props: {
  summary: ComponentChildren;
  open?: boolean;
  children: ComponentChildren;
}): VNode {
  const [open, setOpen] = useState(props.open ?? false);
  return (
    <details class="fold" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight />
        {props.summary}
      </summary>
      {open && <div class="stack tight">{props.children}</div>}
    </details>
  );
}

export function When({ at, format = relative }: { at: number; format?: (at: number) => string }): VNode {
  return (
    <time dateTime={new Date(at).toISOString()} title={moment(at)}>
      {format(at)}
    </time>
  );
}

export function Avatar({ name }: { name: string }): VNode {
  return (
    <span class="avatar" aria-hidden="true">
      {[...name][0]?.toUpperCase()}
    </span>
  );
}
