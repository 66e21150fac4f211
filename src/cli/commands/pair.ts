import { oneLine } from "../../base/text.ts";
import { printable } from "../../channels/terminal/format.ts";
import { withHome } from "../with-home.ts";

/** Strangers choose their own names, which must not steer the operator's terminal. */
function describe({ name, account }: { name: string; account: string }): string {
  return `${account} (${oneLine(printable(name), 60)})`;
}

export function pair(code: string | undefined): Promise<void> {
  return withHome(async ({ access }) => {
    if (code !== undefined) return console.log(`${describe(await access.approve(code))} can now chat.`);
    const waiting = await access.pending();
    for (const request of waiting) console.log(`${request.code}  ${describe(request)}`);
    console.log(waiting.length > 0 ? "Let one in with `mull pair CODE`." : "Nobody is waiting for access.");
  });
}
