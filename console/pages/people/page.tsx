import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client.ts";
import type { Person } from "../../api/types.ts";
import { capitalised } from "../../lib/format.ts";
import { linkTo } from "../../lib/route.ts";
import { useAction } from "../../lib/use-action.ts";
import { useLoad, useSettled } from "../../lib/use-load.ts";
import { Button } from "../../ui/button.tsx";
import { ConfirmButton } from "../../ui/dialog.tsx";
import { SearchField } from "../../ui/fields.tsx";
import { Avatar, Page, Section } from "../../ui/layout.tsx";
import { Paged, usePages } from "../../ui/paged.tsx";
import { Badge, Failure } from "../../ui/states.tsx";
import { toast } from "../../ui/toast.tsx";
import type { PageProps } from "../props.ts";
import { Keys } from "./keys.tsx";

const ROLES = { owner: "accent", member: "good", stranger: "plain" } as const;

export function PeoplePage({ space }: PageProps): VNode {
  const [typed, setTyped] = useState("");
  const q = useSettled(typed.trim());
  const people = usePages((cursor) => api("people", { query: { q, cursor, limit: 20 } }), [q]);
  const empty = <p class="card padded muted">{q ? "Nobody matches." : "Nobody has written to Mull yet."}</p>;
  return (
    <Page title="People" lead="Who may talk to Mull, and which programs may use its API.">
      <Pairing onApprove={people.reload} />
      <Section
        title="People and groups"
        actions={<SearchField label="Find by name or id" value={typed} onChange={setTyped} />}
      >
        <Paged pages={people} empty={empty}>
          {(items) => (
            <ul class="card rows">
              {items.map((person) => (
                <PersonRow key={person.account} person={person} onChange={people.reload} />
              ))}
            </ul>
          )}
        </Paged>
      </Section>
      <Keys space={space} />
    </Page>
  );
}

function Pairing({ onApprove }: { onApprove(): Promise<void> }): VNode {
  const waiting = useLoad(() => api("pairing"), [], 15_000);
  const action = useAction();
  async function approve(code: string, name: string): Promise<void> {
    await api("approvePerson", { id: code });
    await Promise.all([waiting.reload(), onApprove()]);
    toast(`${name} can now talk to Mull.`);
  }
  if (!waiting.data?.items.length) return <Failure error={waiting.error} retry={waiting.reload} />;
  return (
    <Section title="Waiting to be let in">
      <Failure error={action.error} />
      <ul class="card rows">
        {waiting.data.items.map(({ account, name, code }) => (
          <li key={account} class="row person">
            <Avatar name={name} />
            <div class="grow">
              <strong>{name}</strong>
              <p class="small muted">
                {account} · code <code>{code}</code>
              </p>
            </div>
            <Button
              look="primary"
              label={`Approve ${name}`}
              busy={action.busy}
              onClick={() => action.run(() => approve(code, name))}
            >
              Approve
            </Button>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function PersonRow({ person, onChange }: { person: Person; onChange(): Promise<void> }): VNode {
  const { account, space, role, isGroup } = person;
  const name = person.name || account;
  return (
    <li class="row person">
      <Avatar name={name} />
      <div class="grow">
        <p class="row">
          <a href={linkTo("", { space })}>
            <strong>{name}</strong>
          </a>
          <Badge tone={ROLES[role]}>{capitalised(role)}</Badge>
          {isGroup && <Badge>Group</Badge>}
        </p>
        <p class="small muted">{account}</p>
      </div>
      {role !== "owner" && (
        <ConfirmButton
          verb="Revoke"
          what={name}
          consequence="Their chats, reminders, logins and keys stop until you let them in again. Nothing is deleted."
          onConfirm={() => api("revokePerson", { id: account }).then(onChange)}
        />
      )}
    </li>
  );
}
