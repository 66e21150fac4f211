import { Download, Wrench } from "lucide-preact";
import type { VNode } from "preact";
import { api, download } from "../../api/client.ts";
import { moment } from "../../lib/format.ts";
import { useAction } from "../../lib/use-action.ts";
import { Button } from "../../ui/button.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Failure } from "../../ui/states.tsx";
import type { Entry } from "./state.ts";

export function Steps({ lines }: { lines: string[] }): VNode {
  return (
    <>
      {lines.map((line, index) => (
        <p key={index} class="step small muted">
          <Wrench />
          <span class="truncate">{line}</span>
        </p>
      ))}
    </>
  );
}

export function MessageView({ entry, space }: { entry: Entry; space: string }): VNode {
  const { from, text, buttons, files, steps = [], at } = entry;
  const action = useAction();
  const isMine = from === "person";
  const look = isMine ? "said" : buttons.length > 0 ? "card padded" : "";
  return (
    <article class={`stack tight ${look}`} aria-label={`${isMine ? "You" : "Mull"}, ${moment(at)}`}>
      <Steps lines={steps} />
      {isMine ? (
        <p class="verbatim" dir="auto">
          {text}
        </p>
      ) : (
        <Markdown text={text} />
      )}
      {files.length + buttons.length > 0 && (
        <div class="row">
          {files.map((path) => (
            <Button key={path} icon={Download} onClick={() => action.run(() => download(space, path))}>
              <span class="truncate">{path.split("/").at(-1)}</span>
            </Button>
          ))}
          {buttons.map(({ label, data }) => (
            <Button
              key={data}
              busy={action.busy}
              onClick={() => action.run(() => api("chatPress", { body: { data } }))}
            >
              {label}
            </Button>
          ))}
        </div>
      )}
      <Failure error={action.error} />
    </article>
  );
}
