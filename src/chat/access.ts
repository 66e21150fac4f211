import type { Selectable } from "kysely";
import type { Actor } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { cleanCode, newCode } from "../base/id.ts";
import type { Settings } from "../base/settings.ts";
import { oneLine } from "../base/text.ts";
import { DAY } from "../base/time.ts";
import type { Tables } from "../store/schema.ts";
import type { Db, Store } from "../store/store.ts";
import type { Sender } from "./channel.ts";
import { loadConversation } from "./conversations.ts";
import type { Outbox } from "./outbox.ts";

export type Account = Selectable<Tables["accounts"]>;

/** Whoever can run `mull chat` can read the home folder anyway. */
const OPERATOR = "terminal:local";

export interface PairingRequest {
  account: string;
  name: string;
  code: string;
}

/** Who may talk to Mull, and who owns it. Identity comes from the platform's ids alone. */
export class Access {
  private claimCode: string | undefined;

  constructor(
    private readonly store: Store,
    private readonly outbox: Outbox,
    private readonly settings: Pick<Settings, "MULL_ACCESS" | "MULL_OWNERS">,
  ) {}

  /** The sender's account, which is created with a space of its own at first sight. */
  async identify(db: Db, channel: string, sender: Sender): Promise<Account> {
    const id = `${channel}:${sender.id}`;
    const name = oneLine(sender.name, 64);
    const known = await db.selectFrom("accounts").selectAll().where("id", "=", id).executeTakeFirst();
    if (known?.name === name) return known;
    return db
      .insertInto("accounts")
      .values({ id, name, space: `${channel}-${encodeURIComponent(sender.id)}`, role: "stranger" })
      .onConflict((conflict) => conflict.column("id").doUpdateSet({ name }))
      .returningAll()
      .executeTakeFirstOrThrow();
  }

  async actor(id: string): Promise<Actor> {
    const account = await this.store.db
      .selectFrom("accounts")
      .selectAll()
      .where("id", "=", id)
      .executeTakeFirstOrThrow();
    return { account: id, name: account.name, isOwner: this.isOwner(account) };
  }

  isOwner({ id, role }: Account): boolean {
    const { MULL_OWNERS: owners } = this.settings;
    return id === OPERATOR || (owners.length > 0 ? owners.includes(id) : role === "owner");
  }

  mayChat(account: Account): boolean {
    return this.settings.MULL_ACCESS === "open" || account.role !== "stranger" || this.isOwner(account);
  }

  /** A code for the first owner, or nothing if there is an owner already. It lasts until this process ends. */
  async offerClaim(): Promise<string | undefined> {
    const owner = await this.store.db
      .selectFrom("accounts")
      .select("id")
      .where("role", "=", "owner")
      .executeTakeFirst();
    if (!owner && this.settings.MULL_OWNERS.length === 0) this.claimCode = newCode();
    return this.claimCode;
  }

  /** Makes the sender the owner if the text is the claim code, alone or after a command. */
  async claim(db: Db, account: Account, text: string): Promise<boolean> {
    if (!this.claimCode || cleanCode(text.replace(/^\s*[/!]\w+/, "")) !== this.claimCode) return false;
    await db
      .updateTable("accounts")
      .set({ role: "owner", pairing_code: null })
      .where("id", "=", account.id)
      .execute();
    this.claimCode = undefined;
    return true;
  }

  async pairingCode(db: Db, account: Account): Promise<string> {
    if (account.pairing_code && (account.code_expires_at ?? 0) > Date.now()) return account.pairing_code;
    const code = newCode();
    await db
      .updateTable("accounts")
      .set({ pairing_code: code, code_expires_at: Date.now() + DAY })
      .where("id", "=", account.id)
      .execute();
    return code;
  }

  pending(): Promise<PairingRequest[]> {
    return this.store.db
      .selectFrom("accounts")
      .select(["id as account", "name", "pairing_code as code"])
      .where("pairing_code", "is not", null)
      .where("code_expires_at", ">", Date.now())
      .orderBy("code_expires_at", "desc")
      .$narrowType<{ code: string }>()
      .execute();
  }

  /** Lets the account in, and tells it so in the chat where it asked. */
  approve(code: string): Promise<{ account: string; name: string }> {
    return this.store.write(async (tx) => {
      const approved = await tx.db
        .updateTable("accounts")
        .set({ role: "member", pairing_code: null, code_expires_at: null })
        .where("pairing_code", "=", cleanCode(code))
        .where("code_expires_at", ">", Date.now())
        .returning(["id as account", "name", "space"])
        .executeTakeFirst();
      if (!approved)
        throw new UserError("Nobody is waiting with that code. A code lasts a day, and works once.");
      const chats = await tx.db
        .selectFrom("conversations")
        .select("id")
        .where("space", "=", approved.space)
        .execute();
      for (const { id } of chats) {
        await this.outbox.enqueue(tx, await loadConversation(tx.db, id), {
          text: "You're in. Say hello, or send /help.",
        });
      }
      return approved;
    });
  }
}
