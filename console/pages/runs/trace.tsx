import { Footprints, Info, type LucideIcon, Sparkles, User, Wrench } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { api, hasStatus } from "../../api/client.ts";
import type { Message, Trace } from "../../api/types.ts";
import { capitalised, count, duration, moment } from "../../lib/format.ts";
import { linkTo } from "../../lib/route.ts";
import { useLoad } from "../../lib/use-load.ts";
import { Fold, Page, Section } from "../../ui/layout.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Empty, Loaded, Notice } from "../../ui/states.tsx";
import { Arguments, callsOf } from "../../ui/tool-call.tsx";
import type { PageProps } from "../props.ts";
import { ChangeCard } from "../timeline/change-card.tsx";

const SPEAKERS = { user: [User, "Person"], assistant: [Sparkles, "Mull"], notice: [Info, "Notice"] } as const;
const SHORT_RESULT = 400;

export function TracePage({ me, space, id }: PageProps & { id: string }): VNode {
  const trace = useLoad(() => api("trace", { space, id }), [id], 10_000);
  const start = trace.data?.steps[0]?.at ?? trace.data?.modelCalls[0]?.at;
  const actions = (
    <div class="row">
      {me.isOperator && (
        <a class="button" href={linkTo("logs", { run: id })}>
          Its log
        </a>
      )}
      <a class="button" href={linkTo("runs")}>
        All runs
      </a>
    </div>
  );
  return (
    <Page
      title="Trace"
      lead={start ? `${capitalised(trace.data?.purpose ?? "")} · ${moment(start)}` : id}
      actions={actions}
    >
      {hasStatus(trace.error, 404) ? (
        <Empty icon={Footprints} title="This run left no trace">
          Commands, uploads and edits in the console use no model.
        </Empty>
      ) : (
        <Loaded load={trace}>
          {({ isOpen, steps, modelCalls, changes }) => (
            <>
              {isOpen && <Notice tone="accent">This run has not ended yet.</Notice>}
              {steps.length > 0 && (
                <Section title="Steps">
                  <Steps steps={steps} />
                </Section>
              )}
              {changes.length > 0 && (
                <Section title="What it changed">
                  <ol class="timeline">
                    {changes.map((change) => (
                      <ChangeCard
                        key={change.id}
                        change={change}
                        open
                        showSpace={false}
                        onChange={trace.reload}
                      />
                    ))}
                  </ol>
                </Section>
              )}
              {modelCalls.length > 0 && (
                <Section title="Model calls, in tokens">
                  <ModelCalls calls={modelCalls} />
                </Section>
              )}
            </>
          )}
        </Loaded>
      )}
    </Page>
  );
}

function Steps({ steps }: { steps: Message[] }): VNode {
  const start = steps[0]?.at ?? 0;
  return (
    <ol class="timeline">
      {steps.flatMap((step) => {
        const { id, role, text, at } = step;
        if (role === "tool") return [];
        const [icon, speaker] = SPEAKERS[role];
        return [
          text && (
            <Step key={id} icon={icon} title={speaker} afterMs={at - start}>
              {role === "user" ? (
                <p class="verbatim" dir="auto">
                  {text}
                </p>
              ) : (
                <Markdown text={text} />
              )}
            </Step>
          ),
          ...callsOf(step, steps).map((call) => {
            const { key, name, result = "No result yet." } = call;
            return (
              <Step key={key} icon={Wrench} title={name} afterMs={at - start}>
                <Arguments call={call} />
                <Fold summary="Result" open={result.length < SHORT_RESULT}>
                  <pre class="block">{result}</pre>
                </Fold>
              </Step>
            );
          }),
        ];
      })}
    </ol>
  );
}

function Step(props: {
  icon: LucideIcon;
  title: string;
  afterMs: number;
  children: ComponentChildren;
}): VNode {
  return (
    <li>
      <span class={props.icon === Wrench ? "marker plain" : "marker accent"}>
        <props.icon />
      </span>
      <div class="card padded stack tight">
        <div class="row">
          <h3>{props.title}</h3>
          <span class="small muted push">+{duration(props.afterMs)}</span>
        </div>
        {props.children}
      </div>
    </li>
  );
}

function ModelCalls({ calls }: { calls: Trace["modelCalls"] }): VNode {
  return (
    <div class="card padded">
      <table class="numbers">
        <thead>
          <tr>
            <th>Model</th>
            <th>Input</th>
            <th>Cached</th>
            <th>Output</th>
          </tr>
        </thead>
        <tbody>
          {calls.map(({ model, purpose, input, cached, output }, index) => (
            <tr key={index}>
              <td>
                {model} <span class="muted">{purpose}</span>
              </td>
              <td>{count(input)}</td>
              <td>{count(cached)}</td>
              <td>{count(output)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
