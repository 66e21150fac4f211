import { describeRevoked } from "../../chat/access.ts";
import { oneLine } from "../../text/strings.ts";
import { type Output, show } from "../output.ts";
import { openCore } from "../with-home.ts";

function describe({ name, account }: { name: string; account: string }): string {
  return `${account} (${oneLine(name, 60)})`;
}

export async function pair(code: string | undefined, options: Output): Promise<void> {
  await using core = await openCore();
  if (code !== undefined) {
    const approved = await core.access.approve(code);
    return show(options, approved, `${describe(approved)} can now chat.`);
  }
  const waiting = await core.access.pending();
  show(
    options,
    waiting,
    ...waiting.map((request) => `${request.code}  ${describe(request)}`),
    waiting.length > 0 ? "Let one in with `mull pair CODE`." : "Nobody is waiting for access.",
  );
}

export async function revoke(account: string | undefined, options: Output): Promise<void> {
  await using core = await openCore();
  if (account !== undefined) {
    const revoked = await core.access.revoke(account);
    return show(options, revoked, describeRevoked(revoked));
  }
  const admitted = (await core.access.admitted()).map(({ id, name }) => ({ account: id, name }));
  const hint = admitted.length > 0 ? "Shut one out with `mull revoke ACCOUNT`." : "Nobody has access yet.";
  show(options, admitted, ...admitted.map(describe), hint);
}
