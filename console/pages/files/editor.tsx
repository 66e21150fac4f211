import { Download } from "lucide-preact";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { api, download, hasStatus } from "../../api/client.ts";
import type { FileContent } from "../../api/types.ts";
import { asTyped, hasClash, mergeEdits, withEndingsOf } from "../../lib/merge.ts";
import { useAction } from "../../lib/use-action.ts";
import { useDraft } from "../../lib/use-draft.ts";
import { useLoad } from "../../lib/use-load.ts";
import { Button } from "../../ui/button.tsx";
import { ConfirmButton } from "../../ui/dialog.tsx";
import { Badge, Failure, Loaded, Notice } from "../../ui/states.tsx";
import { toast } from "../../ui/toast.tsx";

/** A file that does not exist yet has no version. */
type Opened = Pick<FileContent, "text" | "isWritable"> & { version: string | null };

/** An unsaved edit, with the text and version that it started from. */
interface Edit {
  text: string;
  base: string;
  version: string | null;
}

interface Props {
  space: string;
  path: string;
  onChange(): unknown;
}

function open(space: string, path: string): Promise<Opened> {
  return api("readFile", { space, query: { path } }).catch((error) => {
    if (hasStatus(error, 404)) return { text: "", version: null, isWritable: true };
    throw error;
  });
}

export function FileEditor({ space, path, onChange }: Props): VNode {
  const file = useLoad(() => open(space, path), [space, path]);
  const reload = (): Promise<unknown> => Promise.all([file.reload(), onChange()]);
  return (
    <Loaded load={file}>
      {(opened) => <Editor key={path} space={space} path={path} file={opened} onChange={reload} />}
    </Loaded>
  );
}

function Editor({ space, path, file, onChange }: Props & { file: Opened }): VNode {
  const [draft, setDraft] = useDraft<Edit>(`file ${space} ${path}`);
  const [wasMerged, setMerged] = useState(false);
  const action = useAction();
  const edit = draft ?? { text: asTyped(file.text ?? ""), base: file.text ?? "", version: file.version };
  const newest = useRef(edit.text);
  newest.current = edit.text;

  async function save(): Promise<void> {
    if (!draft) return;
    if (hasClash(edit.text))
      throw new Error("Keep the lines that you want between <<<<<<< and >>>>>>>, and delete the marks.");
    const body = { path, text: withEndingsOf(edit.base, edit.text), version: edit.version };
    const saved = await api("writeFile", { space, body }).catch((error) => {
      if (!hasStatus(error, 409)) throw error;
    });
    const latest = saved?.file ?? (await open(space, path));
    await onChange();
    // Typing may have gone on while the server answered.
    const typed = newest.current;
    const base = latest.text ?? "";
    const text = saved || latest.version === null ? typed : mergeEdits(edit.base, typed, base);
    setDraft(saved && typed === edit.text ? undefined : { text, base, version: latest.version });
    setMerged(!saved);
    if (saved) toast(saved.change ? `Saved as #${saved.change.number}.` : "Saved.");
  }

  async function remove(): Promise<void> {
    await api("deleteFile", { space, query: { path, version: file.version ?? undefined } });
    await onChange();
    discard();
    toast(`Deleted ${path}.`);
  }

  function discard(): void {
    setDraft(undefined);
    setMerged(false);
  }

  function saveOnShortcut(event: KeyboardEvent): void {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    void action.run(save);
  }

  return (
    <section class="stack tight" aria-label="Editor">
      <div class="row">
        <h2 class="truncate">{path}</h2>
        {draft && <Badge tone="warn">Unsaved</Badge>}
        {!file.isWritable && <Badge>Read-only</Badge>}
        <div class="row push">
          {file.version && (
            <Button
              look="quiet"
              icon={Download}
              label="Download"
              onClick={() => action.run(() => download(space, path))}
            />
          )}
          {file.isWritable && file.version && !draft && (
            <ConfirmButton
              verb="Delete"
              what={path}
              consequence="You can undo this on the timeline."
              onConfirm={remove}
            />
          )}
          {draft && (
            <ConfirmButton
              verb="Discard"
              what="your edits"
              consequence="The saved text stays as it is."
              onConfirm={async () => discard()}
            />
          )}
          {file.isWritable && file.text !== null && (
            <Button look="primary" busy={action.busy || !draft} onClick={() => action.run(save)}>
              Save
            </Button>
          )}
        </div>
      </div>
      {wasMerged && (
        <Notice tone="warn">
          <p>
            <strong>Not saved yet: this file changed while you were editing.</strong>{" "}
            {hasClash(edit.text)
              ? "Both versions of the clashing lines are below, between marks. Keep what you want, and save again."
              : "The text below holds both that change and yours. Check it, and save again."}
          </p>
        </Notice>
      )}
      <Failure error={action.error} />
      {file.text === null ? (
        <Notice>This is not a text file. Download it to read it.</Notice>
      ) : (
        <textarea
          class="editor"
          aria-label={`Text of ${path}`}
          placeholder="Nothing here yet. Write something, and save it."
          spellcheck={false}
          readOnly={!file.isWritable}
          value={edit.text}
          onInput={(event) => setDraft({ ...edit, text: event.currentTarget.value })}
          onKeyDown={saveOnShortcut}
        />
      )}
    </section>
  );
}
