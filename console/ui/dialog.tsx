import { X } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../lib/use-action.ts";
import { Button } from "./button.tsx";
import { Failure } from "./states.tsx";

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector("input")?.focus();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <div class="stack">
        <div class="row">
          <h2 class="grow">{title}</h2>
          <Button look="quiet" icon={X} label="Close" onClick={() => dialog.current?.close()} />
        </div>
        {children}
      </div>
    </dialog>
  );
}

interface ConfirmProps {
  verb: string;
  what: string;
  consequence: string;
  onConfirm(): Promise<unknown>;
}

/** A button for something that is hard to take back. */
export function ConfirmButton({ verb, what, consequence, onConfirm }: ConfirmProps): VNode {
  const [asking, setAsking] = useState(false);
  const action = useAction();
  const close = (): void => setAsking(false);
  return (
    <>
      <Button look="quiet" label={`${verb} ${what}`} onClick={() => setAsking(true)}>
        {verb}
      </Button>
      {asking && (
        <Dialog title={`${verb} ${what}?`} onClose={close}>
          <p>{consequence}</p>
          <Failure error={action.error} />
          <div class="row">
            <Button
              look="danger"
              busy={action.busy}
              onClick={() => action.run(() => onConfirm().then(close))}
            >
              {verb}
            </Button>
            <Button look="quiet" onClick={close}>
              Cancel
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
