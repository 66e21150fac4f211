import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";

interface Props {
  look?: "primary" | "quiet" | "danger";
  icon?: LucideIcon;
  /** The name for a screen reader, where the visible text does not say enough. */
  label?: string;
  /** Unlike `disabled`, this keeps the keyboard's focus on the button. */
  busy?: boolean;
  disabled?: boolean;
  expanded?: boolean;
  /** Without it, the button submits its form. */
  onClick?: () => unknown;
  children?: ComponentChildren;
}

export function Button({
  look,
  icon: Icon,
  label,
  busy,
  disabled,
  expanded,
  onClick,
  children,
}: Props): VNode {
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={`button ${look ?? ""}`}
      aria-label={label}
      title={children ? undefined : label}
      aria-disabled={busy || undefined}
      aria-expanded={expanded}
      disabled={disabled}
      onClick={() => busy || onClick?.()}
    >
      {Icon && <Icon />}
      {children}
    </button>
  );
}
