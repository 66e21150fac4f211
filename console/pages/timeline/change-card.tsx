import {
  AlarmClock,
  Brush,
  Import,
  type LucideIcon,
  MessageCircle,
  NotebookPen,
  Redo2,
  Sparkles,
  Undo2,
} from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client.ts";
import type { Change, Reversal } from "../../api/types.ts";
import { useAction } from "../../lib/use-action.ts";
import { Button } from "../../ui/button.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Badge, Failure, Notice } from "../../ui/states.tsx";
import { Grounds, Heading } from "./lesson.tsx";

const ORIGINS: Record<string, [LucideIcon, string]> = {
  review: [Sparkles, "Learned in a review"],
  chat: [MessageCircle, "Saved on request"],
  import: [Import, "Added"],
  consolidation: [Brush, "Tidied"],
  compaction: [NotebookPen, "Noted from a long chat"],
  task: [AlarmClock, "Written by a task"],
};

interface Props {
  change: Change;
  open: boolean;
  showSpace: boolean;
  onChange(): Promise<unknown>;
}

export function ChangeCard({ change, open, showSpace, onChange }: Props): VNode {
  const { id, space, number, origin } = change;
  const [outcome, setOutcome] = useState<Reversal & { verb: string }>();
  const action = useAction();
  const isUndone = change.state === "undone";
  const verb = isUndone ? "Redo" : "Undo";
  const [Icon, how] = ORIGINS[origin] ?? [NotebookPen, "Saved"];

  const reverse = (force: boolean): Promise<void> =>
    action.run(async () => {
      const reversal = await api(isUndone ? "redo" : "undo", { space, id, body: { force } });
      await onChange();
      setOutcome({ ...reversal, verb });
    });

  return (
    <li>
      <span class={isUndone ? "marker plain" : "marker accent"}>{isUndone ? <Undo2 /> : <Icon />}</span>
      <article class={`change card padded stack ${change.state}`} aria-label={`Change ${number}`}>
        <header class="row">
          <Heading lesson={change} showSpace={showSpace}>
            {isUndone && <Badge>Undone</Badge>} #{number} · {how}
          </Heading>
          <Button
            icon={isUndone ? Redo2 : Undo2}
            label={`${verb} #${number}`}
            busy={action.busy}
            onClick={() => reverse(false)}
          >
            {verb}
          </Button>
        </header>
        <Failure error={action.error} />
        {outcome && (outcome.isDone || outcome.verb === verb) && (
          <Notice tone={outcome.isDone ? "plain" : "warn"}>
            <Markdown text={outcome.text} />
            {!outcome.isDone && (
              <div class="row">
                {outcome.canForce && (
                  <Button busy={action.busy} onClick={() => reverse(true)}>
                    {verb} anyway
                  </Button>
                )}
                <Button look="quiet" onClick={() => setOutcome(undefined)}>
                  Leave it
                </Button>
              </div>
            )}
          </Notice>
        )}
        <Grounds lesson={change} open={open && !isUndone} load={() => api("change", { space, id })} />
      </article>
    </li>
  );
}
