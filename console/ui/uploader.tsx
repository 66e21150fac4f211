import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { hasStatus } from "../api/client.ts";
import { useAction } from "../lib/use-action.ts";
import { Button } from "./button.tsx";
import { DropZone } from "./fields.tsx";
import { Notice } from "./states.tsx";

interface Props {
  what: string;
  accept?: string;
  upload(file: File, replace: boolean): Promise<void>;
}

/** Sends files one by one. One that fails does not stop the rest, and none replaces another unasked. */
export function Uploader({ what, accept, upload }: Props): VNode {
  const [refused, setRefused] = useState<{ file: File; error: Error }[]>([]);
  const action = useAction();
  const dismiss = (file: File): void =>
    setRefused((all) => all.filter((entry) => entry.file.name !== file.name));
  const send = (files: File[], replace = false): Promise<void> =>
    action.run(async () => {
      for (const file of files) {
        dismiss(file);
        await upload(file, replace).catch((error: Error) => setRefused((all) => [...all, { file, error }]));
      }
    });
  return (
    <>
      <DropZone what={what} accept={accept} busy={action.busy} onFiles={send} />
      {refused.map(({ file, error }) => (
        <Notice key={file.name} tone={hasStatus(error, 409) ? "warn" : "bad"}>
          <p class="verbatim">
            <strong>{file.name}</strong>: {error.message}
          </p>
          <div class="row">
            {hasStatus(error, 409) && (
              <Button busy={action.busy} onClick={() => send([file], true)}>
                Replace
              </Button>
            )}
            <Button look="quiet" onClick={() => dismiss(file)}>
              Dismiss
            </Button>
          </div>
        </Notice>
      ))}
    </>
  );
}
