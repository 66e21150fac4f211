import { Plus } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client.ts";
import { relative } from "../../lib/format.ts";
import { useAction } from "../../lib/use-action.ts";
import { Button } from "../../ui/button.tsx";
import { ConfirmButton, Dialog } from "../../ui/dialog.tsx";
import { Choices, Form, TextField } from "../../ui/fields.tsx";
import { Section } from "../../ui/layout.tsx";
import { Paged, usePages } from "../../ui/paged.tsx";
import { Badge, Failure } from "../../ui/states.tsx";

const REACHES = [
  [false, "One space"],
  [true, "Everything"],
] as const;

export function Keys({ space }: { space: string }): VNode {
  const keys = usePages((cursor) => api("keys", { query: { cursor } }), []);
  const [adding, setAdding] = useState(false);
  return (
    <Section
      title="API keys"
      actions={
        <Button icon={Plus} onClick={() => setAdding(true)}>
          New key
        </Button>
      }
    >
      {adding && (
        <Dialog title="New API key" onClose={() => setAdding(false)}>
          <NewKey openSpace={space} onCreate={keys.reload} />
        </Dialog>
      )}
      <Paged
        pages={keys}
        empty={
          <p class="card padded muted">No keys yet. A key lets a script use one space, or everything.</p>
        }
      >
        {(items) => (
          <ul class="card rows">
            {items.map((key) => (
              <li key={key.id} class="row">
                <div class="grow">
                  <p class="row">
                    <strong>{key.name}</strong>
                    <Badge tone={key.space ? "plain" : "accent"}>{key.space ?? "Operator"}</Badge>
                  </p>
                  <p class="small muted">
                    Made {relative(key.createdAt)} ·{" "}
                    {key.usedAt ? `used ${relative(key.usedAt)}` : "never used"}
                  </p>
                </div>
                <ConfirmButton
                  verb="Revoke"
                  what={key.name}
                  consequence="Whatever uses this key stops working at once."
                  onConfirm={() => api("revokeKey", { id: key.id }).then(keys.reload)}
                />
              </li>
            ))}
          </ul>
        )}
      </Paged>
    </Section>
  );
}

function NewKey({ openSpace, onCreate }: { openSpace: string; onCreate(): Promise<void> }): VNode {
  const [name, setName] = useState("");
  const [space, setSpace] = useState(openSpace);
  const [isOperator, setOperator] = useState(false);
  const [secret, setSecret] = useState<string>();
  const action = useAction();

  async function create(): Promise<void> {
    setSecret((await api("createKey", { body: { name, space: isOperator ? null : space.trim() } })).secret);
    await onCreate();
  }

  if (secret) {
    return (
      <label class="field">
        <span>Copy the key now. It is not shown again.</span>
        <input readOnly value={secret} ref={(input) => input?.select()} />
      </label>
    );
  }
  return (
    <Form onSubmit={() => action.run(create)}>
      <TextField label="What it is for" value={name} onChange={setName} />
      <Choices<boolean> label="Reach" options={REACHES} value={isOperator} onChange={setOperator} />
      {isOperator ? (
        <p class="muted">It can read every space and change every setting.</p>
      ) : (
        <TextField label="Space" value={space} onChange={setSpace} />
      )}
      <Failure error={action.error} />
      <Button look="primary" busy={action.busy}>
        Make key
      </Button>
    </Form>
  );
}
