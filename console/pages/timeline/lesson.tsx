import type { ComponentChildren, VNode } from "preact";
import type { Change, Proposal, Trial } from "../../api/types.ts";
import { clock } from "../../lib/format.ts";
import { parsePatch } from "../../lib/patch.ts";
import { linkTo } from "../../lib/route.ts";
import { useLoad } from "../../lib/use-load.ts";
import { Diff } from "../../ui/diff.tsx";
import { Fold, When } from "../../ui/layout.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Badge, Loaded } from "../../ui/states.tsx";

// The parts that a change and a proposal have in common.

type Lesson = Change | Proposal;
type LoadDetail = () => Promise<{ diff: string; trials: Trial[] }>;

export function titleOf({ summary, touched }: Lesson): string {
  if (summary) return summary;
  const others = touched.length - 1;
  const [first] = touched;
  return `${first?.isNew ? "Added" : "Changed"} ${first?.path}${others > 0 ? ` and ${others} more` : ""}`;
}

export function Heading({
  lesson,
  showSpace,
  children,
}: {
  lesson: Lesson;
  showSpace: boolean;
  children: ComponentChildren;
}): VNode {
  const { space, run, createdAt } = lesson;
  return (
    <div class="grow">
      <h3 class="sentence" dir="auto">
        {titleOf(lesson)}
      </h3>
      <p class="byline small muted">
        {children} · <When at={createdAt} format={clock} />
        {showSpace && (
          <>
            {" "}
            ·{" "}
            <a class="muted" href={linkTo("", { space })}>
              {space}
            </a>
          </>
        )}
        {" · "}
        <a class="muted" href={linkTo("runs", { space, run })}>
          Trace
        </a>
      </p>
    </div>
  );
}

export function Grounds({ lesson, open, load }: { lesson: Lesson; open: boolean; load: LoadDetail }): VNode {
  const { evidence, remark, touched } = lesson;
  return (
    <>
      {evidence.map((quote) => (
        <blockquote key={quote} class="quote" dir="auto">
          <q>{quote}</q>
        </blockquote>
      ))}
      {remark && <p class="small muted">{remark}</p>}
      <Fold open={open} summary={`Diff of ${touched.length} ${touched.length === 1 ? "file" : "files"}`}>
        <Detail load={load} />
      </Fold>
    </>
  );
}

function Detail({ load }: { load: LoadDetail }): VNode {
  return (
    <Loaded load={useLoad(load, [])}>
      {({ diff, trials }) => (
        <>
          <Diff files={parsePatch(diff)} />
          {trials.map((trial, index) => (
            <TrialResult key={index} {...trial} />
          ))}
        </>
      )}
    </Loaded>
  );
}

const VERDICTS = { passed: "good", failed: "bad", untried: "plain" } as const;

function TrialResult({ request, expected, answer, verdict, reason }: Trial): VNode {
  const summary = (
    <>
      <Badge tone={VERDICTS[verdict]}>{verdict === "untried" ? "Not tried" : `Trial ${verdict}`}</Badge>
      <span class="truncate">{request}</span>
    </>
  );
  return (
    <Fold summary={summary} open={verdict === "failed"}>
      <p class="verbatim">{request}</p>
      <div class="pair">
        <div class="block">
          <p class="caption">Expected</p>
          <p class="verbatim">{expected}</p>
        </div>
        {answer && (
          <div class="block">
            <p class="caption">Answer with this change</p>
            <Markdown text={answer} />
          </div>
        )}
      </div>
      {reason && <p class="small muted">{reason}</p>}
    </Fold>
  );
}
