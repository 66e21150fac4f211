import { Access } from "../chat/access.ts";
import { preference, setPreference } from "../store/preferences.ts";
import type { Db } from "../store/store.ts";

/** The code belongs to no space. It is empty when there is none. */
const CLAIM = ["", "claim-code"] as const;

/** Keeps the first owner's code in the store, so that every node prints the same one and knows it. */
export class SharedAccess extends Access {
  /** In one transaction, since nodes may start together. */
  override offerClaim(): Promise<string | undefined> {
    return this.store.write(({ db }) => super.offerClaim(db));
  }

  protected override keptClaim(db: Db): Promise<string | undefined> {
    return preference(db, ...CLAIM);
  }

  protected override keepClaim(db: Db, code = ""): Promise<void> {
    return setPreference(db, ...CLAIM, code);
  }
}
