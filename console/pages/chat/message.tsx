import { Download } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, download } from "../../api/client.ts";
import type { ChatMessage } from "../../api/types.ts";
import { moment } from "../../lib/format.ts";
import { linkTo } from "../../lib/route.ts";
import { useAction } from "../../lib/use-action.ts";
import { Button } from "../../ui/button.tsx";
import { Fold } from "../../ui/layout.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Failure } from "../../ui/states.tsx";
import { Arguments, type ToolCall } from "../../ui/tool-call.tsx";

/** An approval takes one answer. Other buttons, such as Diff, can be pressed again. */
const ANSWER = /^(allow|always|deny):/;

function CallView({ call, space }: { call: ToolCall; space: string }): VNode {
  const summary = (
    <>
      <strong>{call.name}</strong>
      <span class="truncate">{call.arguments[0]?.[1]}</span>
    </>
  );
  return (
    <Fold summary={summary}>
      <Arguments call={call} />
      {call.result !== undefined && <pre class="block">{call.result}</pre>}
      {call.run && (
        <a class="small" href={linkTo("runs", { space, run: call.run })}>
          Trace this run
        </a>
      )}
    </Fold>
  );
}

export function MessageView({
  message,
  calls,
  space,
}: {
  message: ChatMessage;
  calls: ToolCall[];
  space: string;
}): VNode {
  const { from, text, buttons, files, at } = message;
  const action = useAction();
  const [isAnswered, setAnswered] = useState(false);
  async function press(data: string): Promise<void> {
    await api("chatPress", { body: { data } });
    setAnswered(ANSWER.test(data));
  }
  const isMine = from === "person";
  const look = isMine ? "said" : buttons.length > 0 ? "card padded" : "";
  return (
    <article class={`stack tight ${look}`} aria-label={`${isMine ? "You" : "Mull"}, ${moment(at)}`}>
      {calls.map((call) => (
        <CallView key={call.key} call={call} space={space} />
      ))}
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
            <Button key={data} busy={action.busy || isAnswered} onClick={() => action.run(() => press(data))}>
              {label}
            </Button>
          ))}
        </div>
      )}
      <Failure error={action.error} />
    </article>
  );
}
