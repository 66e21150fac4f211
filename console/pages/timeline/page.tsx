import { Sparkles } from "lucide-preact";
import type { VNode } from "preact";
import { api } from "../../api/client.ts";
import { dayName, grouped } from "../../lib/format.ts";
import { linkTo } from "../../lib/route.ts";
import { Page } from "../../ui/layout.tsx";
import { Paged, usePages } from "../../ui/paged.tsx";
import { useScope } from "../../ui/scope.tsx";
import { Empty } from "../../ui/states.tsx";
import type { PageProps } from "../props.ts";
import { ChangeCard } from "./change-card.tsx";
import { ProposalCard } from "./proposal-card.tsx";

const REFRESH_MS = 15_000;
/** Each open diff is a request, so only the newest changes start open. */
const OPEN_AT_FIRST = 5;

export function TimelinePage(props: PageProps): VNode {
  const { space } = props;
  const [isAll, scope] = useScope(props);
  const changes = usePages(
    (cursor) => api(isAll ? "timeline" : "changes", { space, query: { cursor, limit: 25 } }),
    [isAll],
    REFRESH_MS,
  );
  const proposals = usePages(
    (cursor) => api(isAll ? "allProposals" : "proposals", { space, query: { cursor, limit: 5 } }),
    [isAll],
    REFRESH_MS,
  );
  const reload = (): Promise<unknown> => Promise.all([changes.reload(), proposals.reload()]);
  const isWaiting = Boolean(proposals.data?.items.length);

  const empty = !isWaiting && (
    <Empty
      icon={Sparkles}
      title="Nothing learned yet"
      action={
        <a class="button primary" href={linkTo("chat")}>
          Start a chat
        </a>
      }
    >
      When a chat goes quiet, Mull reviews it and notes what should last. Tell it a preference, then send
      /review to see that now.
    </Empty>
  );
  return (
    <Page
      title="What Mull learned"
      lead="Every change, with the words that caused it. Undo takes back exactly one."
      actions={scope}
    >
      {(isWaiting || (proposals.error && !changes.error)) && (
        <section class="stack tight">
          <h2 class="caption">Waiting for you</h2>
          <Paged pages={proposals} empty={null}>
            {(items) => (
              <ol class="timeline">
                {items.map((proposal) => (
                  <ProposalCard key={proposal.id} proposal={proposal} showSpace={isAll} onChange={reload} />
                ))}
              </ol>
            )}
          </Paged>
        </section>
      )}
      <Paged pages={changes} empty={empty}>
        {(items) =>
          grouped(items, ({ createdAt }) => dayName(createdAt)).map(([day, ofDay]) => (
            <section key={day} class="stack tight">
              <h2 class="caption">{day}</h2>
              <ol class="timeline">
                {ofDay.map((change) => (
                  <ChangeCard
                    key={change.id}
                    change={change}
                    open={items.indexOf(change) < OPEN_AT_FIRST}
                    showSpace={isAll}
                    onChange={reload}
                  />
                ))}
              </ol>
            </section>
          ))
        }
      </Paged>
    </Page>
  );
}
