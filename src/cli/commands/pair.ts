import { oneLine } from "../../text/strings.ts";
import { type Output, show } from "../output.ts";
import { withHome } from "../with-home.ts";

function describe({ name, account }: { name: string; account: string }): string {
  return `${account} (${oneLine(name, 60)})`;
}

export function pair(code: string | undefined, options: Output): Promise<void> {
  return withHome(async ({ access }) => {
    if (code !== undefined) {
      const approved = await access.approve(code);
      return show(options, approved, `${describe(approved)} can now chat.`);
    }
    const waiting = await access.pending();
    show(
      options,
      waiting,
      ...waiting.map((request) => `${request.code}  ${describe(request)}`),
      waiting.length > 0 ? "Let one in with `mull pair CODE`." : "Nobody is waiting for access.",
    );
  });
}
