import { GuildMemberFlags, type REST, Routes } from "discord.js";
import { LRUCache } from "lru-cache";
import { MINUTE } from "../../base/time.ts";
import { hasStatus, within } from "./api.ts";
import { type Member, memberSchema } from "./payloads.ts";

/** A pending member has not yet accepted the server's rules. */
function isFull({ pending, flags }: Member): boolean {
  return !pending && !(flags & GuildMemberFlags.IsGuest);
}

/** Who is a full member of which server. While Discord does not answer, the last answer stands. */
export class Members {
  private readonly known = new LRUCache<string, boolean, { guild: string; user: string }>({
    max: 2000,
    ttl: 5 * MINUTE,
    allowStaleOnFetchRejection: true,
    fetchMethod: (_key, _stale, { context }) => this.ask(context.guild, context.user),
  });
  private readonly rest: REST;

  constructor(rest: REST) {
    this.rest = rest;
  }

  /** A live event says so itself, which saves a request. */
  note(guild: string, user: string, member: Member): void {
    this.known.set(`${guild}/${user}`, isFull(member));
  }

  async isFull(guild: string, user: string): Promise<boolean> {
    return (
      (await this.known.fetch(`${guild}/${user}`, { context: { guild, user } }).catch(() => false)) ?? false
    );
  }

  private async ask(guild: string, user: string): Promise<boolean> {
    try {
      return isFull(memberSchema.parse(await this.rest.get(Routes.guildMember(guild, user), within(5))));
    } catch (error) {
      if (hasStatus(error, 403, 404)) return false;
      throw error;
    }
  }
}
