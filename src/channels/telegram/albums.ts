import { LRUCache } from "lru-cache";
import { MINUTE } from "../../base/time.ts";
import type { Inbound } from "../../chat/channel.ts";

/** In a group, one caption addresses a whole album to Mull, and it need not be on the first item. */
export class Albums {
  private readonly recent = new LRUCache<string, { isForMull: boolean; items: Map<string, Inbound> }>({
    max: 200,
    ttl: MINUTE,
  });

  /** Every item so far, once one is for Mull. Repeats do no harm, and cover a batch that could not be stored. */
  add(albumId: string, item: Inbound, isForMull: boolean): Inbound[] {
    const key = `${item.address.chat}:${albumId}`;
    const album = this.recent.get(key) ?? { isForMull, items: new Map<string, Inbound>() };
    album.isForMull ||= isForMull;
    album.items.set(item.id, item);
    this.recent.set(key, album);
    return album.isForMull ? [...album.items.values()] : [];
  }
}
