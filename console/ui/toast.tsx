import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

let show: (message: { text: string }) => void = () => {};

/** Confirms that something worked. A failure belongs beside its cause, where it stays. */
export const toast = (text: string): void => show({ text });

export function Toasts(): VNode {
  const [message, setMessage] = useState<{ text: string }>();
  show = setMessage;
  useEffect(() => {
    const timer = setTimeout(() => setMessage(undefined), 4000);
    return () => clearTimeout(timer);
  }, [message]);
  return (
    <div class="toasts" role="status">
      {message && <p>{message.text}</p>}
    </div>
  );
}
