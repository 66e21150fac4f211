import type { Db } from "../store.ts";

export type MemoryTables = Record<never, never>;

export async function createMemoryTables({ schema }: Db): Promise<void> {
  // With the conversation in it, recall tells from the index alone whether a space has anything outside its prompt.
  await schema
    .createIndex("messages_by_space")
    .on("messages")
    .columns(["space", "id", "conversation"])
    .execute();
}
