import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { signInWithKey } from "../api/session.ts";
import type { Me } from "../api/types.ts";
import { useAction } from "../lib/use-action.ts";
import { Button } from "../ui/button.tsx";
import { Form, TextField } from "../ui/fields.tsx";
import { Failure } from "../ui/states.tsx";

export function Login({ error, onLogin }: { error?: Error; onLogin(me: Me): void }): VNode {
  const [key, setKey] = useState("");
  const action = useAction();
  return (
    <main class="login stack">
      <p class="brand">Mull</p>
      <Form class="card stack" onSubmit={() => action.run(() => signInWithKey(key).then(onLogin))}>
        <h1>Sign in</h1>
        <p class="muted markdown">
          Send <code>/console</code> to Mull in a private chat, and open the link that it gives you. If you
          run Mull, <code>mull console</code> prints one.
        </p>
        <Failure error={action.error ?? error} />
        <TextField secret label="Or paste an API key" placeholder="mull_…" value={key} onChange={setKey} />
        <Button look="primary" busy={action.busy}>
          Sign in
        </Button>
      </Form>
    </main>
  );
}
