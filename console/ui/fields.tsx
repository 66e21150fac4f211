import { Search, Upload } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

interface TextProps {
  label: string;
  value: string;
  onChange(value: string): void;
}

export function inputType(isSecret = false): { type: "password" } | { type: "text" } {
  return isSecret ? { type: "password" } : { type: "text" };
}

export function Form(props: { class?: string; onSubmit(): unknown; children: ComponentChildren }): VNode {
  function submit(event: Event): void {
    event.preventDefault();
    props.onSubmit();
  }
  return (
    <form class={props.class ?? "stack"} onSubmit={submit}>
      {props.children}
    </form>
  );
}

export function TextField(props: TextProps & { placeholder?: string; secret?: boolean }): VNode {
  return (
    <label class="field">
      <span>{props.label}</span>
      <input
        required
        {...inputType(props.secret)}
        autocomplete="off"
        placeholder={props.placeholder}
        value={props.value}
        onInput={(event) => props.onChange(event.currentTarget.value)}
      />
    </label>
  );
}

export function SearchField({ label, value, onChange }: TextProps): VNode {
  return (
    <div class="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </div>
  );
}

interface ChoicesProps<Value> {
  label: string;
  options: readonly (readonly [Value, ComponentChildren])[];
  value: Value;
  onChange(value: Value): void;
}

export function Choices<Value>({ label, options, value, onChange }: ChoicesProps<Value>): VNode {
  return (
    <fieldset class="choices" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

interface DropProps {
  what: string;
  accept?: string;
  busy: boolean;
  onFiles(files: File[]): unknown;
}

export function DropZone({ what, accept, busy, onFiles }: DropProps): VNode {
  const [over, setOver] = useState(false);
  function drag(event: DragEvent): void {
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") onFiles([...(event.dataTransfer?.files ?? [])]);
  }
  function choose(input: HTMLInputElement): void {
    onFiles([...(input.files ?? [])]);
    // Otherwise choosing the same file again would raise no event.
    input.value = "";
  }
  return (
    <label class={over ? "drop over" : "drop"} onDragOver={drag} onDragLeave={drag} onDrop={drag}>
      <Upload />
      {busy ? (
        <span>Uploading…</span>
      ) : (
        <span>
          <strong>Choose {what}</strong> or drop it here
        </span>
      )}
      <input
        class="unseen"
        type="file"
        multiple
        accept={accept}
        onChange={(event) => choose(event.currentTarget)}
      />
    </label>
  );
}
