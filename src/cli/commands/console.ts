import { loginLink } from "../../server/address.ts";
import { LINK_MINUTES } from "../../server/credentials.ts";
import { withHome } from "../with-home.ts";

export function openConsole({ json }: { json?: boolean } = {}): Promise<void> {
  return withHome(async (core) => {
    const url = await loginLink(core, { name: "Operator", space: null, account: null });
    console.log(
      json
        ? JSON.stringify({ url })
        : `Open this link within ${LINK_MINUTES} minutes. It logs you in as the operator, once.\n${url}`,
    );
  });
}
