import { CircleAlert, CircleCheck, Info, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import type { Load } from "../lib/use-load.ts";
import { Button } from "./button.tsx";

export type Tone = "good" | "warn" | "bad" | "accent" | "plain";

interface Toned {
  tone?: Tone;
  children: ComponentChildren;
}

export function Badge({ tone = "plain", children }: Toned): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

const ICONS = { good: CircleCheck, warn: CircleAlert, bad: CircleAlert, accent: Info, plain: Info };

export function Notice({ tone = "plain", children }: Toned): VNode {
  const Icon = ICONS[tone];
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon />
      <div class="stack tight">{children}</div>
    </div>
  );
}

export function Failure({ error, retry }: { error: Error | undefined; retry?: () => unknown }): VNode | null {
  if (!error) return null;
  return (
    <Notice tone="bad">
      <p class="verbatim">{error.message}</p>
      {retry && (
        <div>
          <Button onClick={retry}>Try again</Button>
        </div>
      )}
    </Notice>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  action?: ComponentChildren;
  children: ComponentChildren;
}

export function Empty({ icon: Icon, title, action, children }: EmptyProps): VNode {
  return (
    <div class="empty">
      <Icon />
      <h2>{title}</h2>
      <p>{children}</p>
      {action}
    </div>
  );
}

export function Loaded<Data>({
  load,
  children,
}: {
  load: Load<Data>;
  children(data: Data): ComponentChildren;
}): VNode {
  if (load.data === undefined && !load.error) {
    return (
      <div class="loading" role="status" aria-label="Loading">
        <i />
        <i />
        <i />
      </div>
    );
  }
  return (
    <>
      <Failure error={load.error} retry={load.reload} />
      {load.data !== undefined && children(load.data)}
    </>
  );
}
