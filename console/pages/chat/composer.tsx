import { ArrowUp, Paperclip, Square, X } from "lucide-preact";
import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { api } from "../../api/client.ts";
import type { BodyOf } from "../../api/types.ts";
import { useAction } from "../../lib/use-action.ts";
import { useDraft } from "../../lib/use-draft.ts";
import { Button } from "../../ui/button.tsx";
import { Form } from "../../ui/fields.tsx";
import { Failure } from "../../ui/states.tsx";

interface Props {
  space: string;
  isWorking: boolean;
  onSend(body: BodyOf<"chatSend">): Promise<void>;
  onStop(): void;
}

export function Composer({ space, isWorking, onSend, onStop }: Props): VNode {
  const [text = "", setText] = useDraft<string>(`chat ${space}`);
  const [files, setFiles] = useState<File[]>([]);
  const picker = useRef<HTMLInputElement>(null);
  const newest = useRef(text);
  newest.current = text;
  const action = useAction();
  // Sent again after a lost answer, the same text has the same id and counts once.
  const id = useMemo(() => crypto.getRandomValues(new Uint32Array(3)).join("-"), [text, files]);
  const isEmpty = text.trim() === "" && files.length === 0;

  async function upload(file: File): Promise<{ path: string; mime: string }> {
    const { path } = await api("upload", { space, query: { name: file.name }, body: file });
    return { path, mime: file.type || "application/octet-stream" };
  }

  function submit(): void {
    if (isEmpty) return;
    void action.run(async () => {
      await onSend({ id, text, attachments: await Promise.all(files.map(upload)) });
      // What was typed in the meantime stays.
      setText(newest.current.replace(text, ""));
      setFiles((now) => now.filter((file) => !files.includes(file)));
    });
  }

  function sendOnEnter(event: KeyboardEvent): void {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    // A phone's keyboard has no Shift+Enter.
    if (matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    submit();
  }

  function attach(input: HTMLInputElement): void {
    setFiles([...files, ...(input.files ?? [])]);
    input.value = "";
  }

  return (
    <>
      <Failure error={action.error} />
      {files.length > 0 && (
        <div class="row">
          {files.map((file) => (
            <Button
              key={file}
              icon={X}
              label={`Remove ${file.name}`}
              onClick={() => setFiles(files.filter((other) => other !== file))}
            >
              <span class="truncate">{file.name}</span>
            </Button>
          ))}
        </div>
      )}
      <Form class="composer card" onSubmit={submit}>
        <input ref={picker} hidden type="file" multiple onChange={(event) => attach(event.currentTarget)} />
        <Button look="quiet" icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
        <textarea
          rows={1}
          dir="auto"
          aria-label="Message"
          placeholder="Message Mull"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={sendOnEnter}
        />
        {isWorking && (
          <Button icon={Square} onClick={onStop}>
            Stop
          </Button>
        )}
        <Button look="primary" icon={ArrowUp} label="Send" busy={action.busy || isEmpty} />
      </Form>
    </>
  );
}
