import { cleanCode } from "../base/id.ts";
import { Access } from "../chat/access.ts";
import { type Account, isKeyAccount } from "../chat/accounts.ts";
import type { Core } from "../chat/core.ts";
import { preference, setPreference } from "../store/preferences.ts";
import type { Db } from "../store/store.ts";

/** The code belongs to no space. It is empty when there is none. */
const CLAIM = ["", "claim-code"] as const;

/** Keeps the first owner's code in the store, so that every node prints the same one and knows it. */
export class SharedAccess extends Access {
  constructor(private readonly core: Core) {
    super(core.store, core.outbox, core.settings);
  }

  override async offerClaim(): Promise<string | undefined> {
    const fresh = await super.offerClaim();
    return this.core.store.write(async ({ db }) => {
      const code = fresh && ((await preference(db, ...CLAIM)) || fresh);
      await setPreference(db, ...CLAIM, code ?? "");
      return code;
    });
  }

  override async claim(db: Db, account: Account, text: string): Promise<boolean> {
    const code = cleanCode(text.replace(/^\s*[/!]\w+/, ""));
    if (code.length !== 8 || isKeyAccount(account.id) || code !== (await preference(db, ...CLAIM)))
      return false;
    await db
      .updateTable("accounts")
      .set({ role: "owner", pairing_code: null })
      .where("id", "=", account.id)
      .execute();
    await setPreference(db, ...CLAIM, "");
    return true;
  }
}
