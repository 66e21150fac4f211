import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { SIGNED_OUT } from "../api/client.ts";
import { hasLoginLink, logins, resume } from "../api/session.ts";
import type { Me } from "../api/types.ts";
import { Login } from "./login.tsx";
import { Shell } from "./shell.tsx";

export function App(): VNode | null {
  const [session, setSession] = useState<{ me?: Me; error?: Error }>();

  useEffect(() => {
    const start = (): void => {
      setSession(undefined);
      resume().then(
        (me) => setSession({ me }),
        (error: Error) => setSession({ error }),
      );
    };
    const error = new Error("You were signed out. Sign in again to go on.");
    addEventListener(SIGNED_OUT, () => setSession((present) => (present?.me ? { error } : present)));
    // A link pasted into an open tab changes only the fragment.
    addEventListener("hashchange", () => hasLoginLink() && start());
    logins.onmessage = start;
    start();
  }, []);

  if (!session) return null;
  return session.me ? (
    <Shell me={session.me} />
  ) : (
    <Login error={session.error} onLogin={(me) => setSession({ me })} />
  );
}
