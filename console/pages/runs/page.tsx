import { ChevronRight, Footprints } from "lucide-preact";
import type { VNode } from "preact";
import { api } from "../../api/client.ts";
import { capitalised, moment } from "../../lib/format.ts";
import { linkTo } from "../../lib/route.ts";
import { Page } from "../../ui/layout.tsx";
import { Paged, usePages } from "../../ui/paged.tsx";
import { Badge, Empty } from "../../ui/states.tsx";
import type { PageProps } from "../props.ts";
import { TracePage } from "./trace.tsx";

export function RunsPage(props: PageProps): VNode {
  return props.params.run ? <TracePage {...props} id={props.params.run} /> : <RunList {...props} />;
}

function RunList({ space }: PageProps): VNode {
  const runs = usePages((cursor) => api("runs", { space, query: { cursor } }), [], 15_000);
  const empty = (
    <Empty icon={Footprints} title="No runs yet">
      Each reply, review and task will be listed here.
    </Empty>
  );
  return (
    <Page title="Runs" lead="Each time that the model was put to work. Open one to follow it step by step.">
      <Paged pages={runs} empty={empty}>
        {(items) => (
          <div class="card picks inset">
            {items.map(({ id, purpose, at }) => (
              <a key={id} href={linkTo("runs", { run: id })}>
                <span>{moment(at)}</span>
                <Badge tone={purpose === "chat" ? "plain" : "accent"}>{capitalised(purpose)}</Badge>
                <code class="truncate muted push">{id.slice(-8)}</code>
                <ChevronRight />
              </a>
            ))}
          </div>
        )}
      </Paged>
    </Page>
  );
}
