import type { Actor } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { cleanCode, newCode } from "../base/id.ts";
import type { Settings } from "../base/settings.ts";
import { DAY } from "../base/time.ts";
import { preference, setPreference } from "../store/preferences.ts";
import type { Db, Store } from "../store/store.ts";
import {
  type Account,
  findAccount,
  groupAccountId,
  isKeyAccount,
  OPERATOR,
  updateAccount,
  WEB,
} from "./accounts.ts";
import type { Channel, Inbound } from "./channel.ts";
import { type Conversation, findConversations } from "./conversations.ts";
import type { Outbox } from "./outbox.ts";

export interface PairingRequest {
  account: string;
  name: string;
  code: string;
}

const CODE_CHARS = 8;

/** Marks an account that being a colleague no longer lets in. It is the operator's choice, so it belongs to no space. */
const revocationOf = (account: string): [space: string, name: string] => ["", `revoked ${account}`];

/** Who may talk to Mull, and who owns it. Identity comes from the platform's ids alone. */
export class Access {
  private claimCode: string | undefined;
  protected readonly store: Store;
  private readonly outbox: Outbox;
  private readonly settings: Pick<Settings, "MULL_ACCESS" | "MULL_OWNERS">;

  constructor(store: Store, outbox: Outbox, settings: Pick<Settings, "MULL_ACCESS" | "MULL_OWNERS">) {
    this.store = store;
    this.outbox = outbox;
    this.settings = settings;
  }

  async actor(id: string): Promise<Actor> {
    const account = await findAccount(this.store.db, id);
    return {
      account: id,
      name: account?.name ?? id,
      isOwner: account !== undefined && this.isOwner(account),
    };
  }

  isOwner({ id, role }: Account): boolean {
    const { MULL_OWNERS: owners } = this.settings;
    return id === OPERATOR || (owners.length > 0 ? owners.includes(id) : role === "owner");
  }

  mayChat(account: Account): boolean {
    return this.settings.MULL_ACCESS === "open" || account.role !== "stranger" || this.isOwner(account);
  }

  async admitOrganisation(channel: string, organisation: string, isAdmitted: boolean): Promise<void> {
    const role = isAdmitted ? "member" : "stranger";
    await this.store.db
      .insertInto("accounts")
      .values({
        id: `${channel}:organisation:${organisation}`,
        kind: "organisation",
        name: organisation,
        space: "",
        role,
      })
      .onConflict((conflict) => conflict.column("id").doUpdateSet({ role }))
      .execute();
  }

  /** Whether the sender is a full member of an admitted organisation. It may ask the platform, so call it outside a transaction. */
  async isColleague(
    channel: Channel,
    { sender, address, group }: Pick<Inbound, "sender" | "address" | "group">,
  ): Promise<boolean> {
    // The server has asked `isAdmitted` for this very request.
    if (channel.name === WEB) return true;
    if (!channel.isMember || this.settings.MULL_ACCESS === "open") return false;
    const admitted = await this.store.db
      .selectFrom("accounts")
      .select("name")
      .where("kind", "=", "organisation")
      .where("role", "=", "member")
      .where("id", "like", `${channel.name}:%`)
      .execute();
    if (admitted.length === 0) return false;
    const accounts = [
      `${channel.name}:${sender.id}`,
      ...(group ? [groupAccountId(channel.name, group.id)] : []),
    ];
    for (const id of accounts) if (await preference(this.store.db, ...revocationOf(id))) return false;
    for (const { name } of admitted) {
      if ((!group || address.organisation === name) && (await channel.isMember(name, sender))) return true;
    }
    return false;
  }

  /** Whether a person may chat, by themselves or as a colleague. It may ask their platform. */
  async isAdmitted(account: Account, channels: ReadonlyMap<string, Channel>): Promise<boolean> {
    if (this.mayChat(account)) return true;
    const [platform = "", ...id] = account.id.split(":");
    const channel = channels.get(platform);
    const sender = { id: id.join(":"), name: account.name };
    return channel !== undefined && this.isColleague(channel, { sender, address: { chat: "" } });
  }

  /** Shuts a person or a group out until they are paired again, also if they are colleagues. Their space stays. */
  async revoke(id: string): Promise<void> {
    const account = await findAccount(this.store.db, id);
    if (!account || isKeyAccount(id)) throw new UserError("There is no such account.");
    if (this.isOwner(account))
      throw new UserError("That is an owner. Name the owners in MULL_OWNERS, without this one.");
    if (this.settings.MULL_ACCESS === "open")
      throw new UserError("Everyone may chat while MULL_ACCESS is open.");
    await this.store.write(async ({ db }) => {
      await updateAccount(db, id, { role: "stranger", pairing_code: null });
      await setPreference(db, ...revocationOf(id), "yes");
    });
  }

  /** The private chat in which each owner was last active. */
  async ownersChats(db: Db): Promise<Conversation[]> {
    const { MULL_OWNERS: listed } = this.settings;
    const owners = db
      .selectFrom("accounts")
      .select(["id", "space"])
      .where((eb) =>
        eb.or([
          eb("id", "=", OPERATOR),
          listed.length > 0 ? eb("id", "in", listed) : eb.and({ kind: "person", role: "owner" }),
        ]),
      );
    const chats: Conversation[] = [];
    for (const { id, space } of await owners.execute()) {
      const own = (await findConversations(db, { space })).filter(({ account }) => account === id);
      chats.push(...own.slice(0, 1));
    }
    return chats;
  }

  /** A code for the first owner, or nothing if there is an owner already. */
  async offerClaim(db: Db = this.store.db): Promise<string | undefined> {
    const owner = await db.selectFrom("accounts").select("id").where("role", "=", "owner").executeTakeFirst();
    const isWanted = !owner && this.settings.MULL_OWNERS.length === 0;
    const code = isWanted ? (await this.keptClaim(db)) || newCode() : undefined;
    await this.keepClaim(db, code);
    return code;
  }

  /** On one machine the code lasts until the process ends. */
  protected async keptClaim(_db: Db): Promise<string | undefined> {
    return this.claimCode;
  }

  protected async keepClaim(_db: Db, code: string | undefined): Promise<void> {
    this.claimCode = code;
  }

  /** Makes the sender the owner if the text is the claim code, alone or after a command. */
  async claim(db: Db, account: Account, text: string): Promise<boolean> {
    const code = cleanCode(text.replace(/^\s*[/!]\w+/, ""));
    // The length spares most messages a look in the store.
    if (code.length !== CODE_CHARS || isKeyAccount(account.id) || code !== (await this.keptClaim(db)))
      return false;
    await updateAccount(db, account.id, { role: "owner", pairing_code: null });
    await this.keepClaim(db, undefined);
    return true;
  }

  async pairingCode(db: Db, account: Account): Promise<string> {
    if (account.pairing_code && (account.code_expires_at ?? 0) > Date.now()) return account.pairing_code;
    const code = newCode();
    await updateAccount(db, account.id, { pairing_code: code, code_expires_at: Date.now() + DAY });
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
      await setPreference(tx.db, ...revocationOf(approved.account), "");
      const [chat] = await findConversations(tx.db, { space: approved.space });
      if (chat) await this.outbox.enqueue(tx, chat, { text: "You're in. Say hello, or send /help." });
      return approved;
    });
  }
}
