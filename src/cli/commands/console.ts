import { loginLink, rememberAddress } from "../../server/address.ts";
import { LINK_MINUTES } from "../../server/credentials.ts";
import { type Output, show } from "../output.ts";
import { openCore } from "../with-home.ts";

export async function openConsole(options: Output = {}): Promise<void> {
  await using core = await openCore();
  // A crash or a restore leaves an address behind, at which something else may listen by now.
  // Nodes that share a database hold no such lock.
  const release = !core.settings.MULL_DATABASE_URL && (await core.store.locks.tryAcquire("mull-start"));
  if (release) await rememberAddress(core, "").finally(release);
  const url = await loginLink(core, { name: "Operator", space: null, account: null });
  show(
    options,
    { url },
    `Open this link within ${LINK_MINUTES} minutes. It logs you in as the operator, once.`,
    url,
  );
}
