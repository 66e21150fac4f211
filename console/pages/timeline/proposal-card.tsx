import { Check, Hourglass } from "lucide-preact";
import type { VNode } from "preact";
import { api } from "../../api/client.ts";
import type { Proposal } from "../../api/types.ts";
import { useAction } from "../../lib/use-action.ts";
import { Button } from "../../ui/button.tsx";
import { Badge, Failure } from "../../ui/states.tsx";
import { toast } from "../../ui/toast.tsx";
import { Grounds, Heading } from "./lesson.tsx";

interface Props {
  proposal: Proposal;
  showSpace: boolean;
  onChange(): Promise<unknown>;
}

export function ProposalCard({ proposal, showSpace, onChange }: Props): VNode {
  const { id, space, reason } = proposal;
  const action = useAction();
  const decide = (choice: "keep" | "discard"): Promise<void> =>
    action.run(async () => {
      await api(choice, { space, id });
      await onChange();
      toast(choice === "keep" ? "Kept. You can still undo it." : "Discarded. Nothing changed.");
    });
  return (
    <li>
      <span class="marker warn">
        <Hourglass />
      </span>
      <article class="change card padded stack waiting" aria-label="Proposal">
        <Heading lesson={proposal} showSpace={showSpace}>
          <Badge tone="warn">Proposed</Badge>
        </Heading>
        <Grounds lesson={proposal} open load={() => api("proposal", { space, id })} />
        <Failure error={action.error} />
        <footer class="row">
          <p class="grow small muted">{reason}</p>
          <div class="row">
            <Button busy={action.busy} onClick={() => decide("discard")}>
              Discard
            </Button>
            <Button look="primary" icon={Check} busy={action.busy} onClick={() => decide("keep")}>
              Keep
            </Button>
          </div>
        </footer>
      </article>
    </li>
  );
}
