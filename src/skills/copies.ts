import { LRUCache } from "lru-cache";
import { UserError } from "../base/errors.ts";
import { newId } from "../base/id.ts";
import { SECOND } from "../base/time.ts";
import { changeOf } from "../changes/outcome.ts";
import { savedLine } from "../chat/change-lines.ts";
import { loadConversation } from "../chat/conversations.ts";
import type { Uses } from "../chat/core.ts";
import { addMessage } from "../chat/messages.ts";
import type { Db } from "../store/store.ts";
import { literal } from "../text/strings.ts";
import type { Draft } from "../workspace/draft.ts";
import { type FileVersion, isSame } from "../workspace/file.ts";

type Parts = Uses<"log" | "store" | "workspace" | "ledger" | "outbox">;

/** By the path in the space. */
type Files = Map<string, FileVersion | undefined>;

/** An original that changed more recently may be only half copied in. */
const SETTLES_MS = SECOND;

/** Notes what a copy is made from, as it is being made. */
export function rememberOriginal({ store, log }: Parts, draft: Draft, folder: string): void {
  const files = originalOf(draft, folder);
  store
    .write(({ db }) => saveBase(db, draft.space, folder, files))
    .catch((err: unknown) => log.error({ err }, "could not note a skill's original"));
}

/** Resolves with why each copy that is not up to date is not. Without `retry`, an unchanged original is skipped. */
type UpdateCopies = (
  space: string,
  conversation: string,
  folders: string[],
  retry?: boolean,
) => Promise<Map<string, string>>;

/** Carries later changes of the operator's skills into the copies that spaces have edited. */
export function copyUpdater(core: Parts): UpdateCopies {
  /** The state of each original when it was last dealt with. */
  const handled = new LRUCache<string, string>({ max: 5000 });
  return async (space, conversation, folders, retry = false) => {
    const draft = core.workspace.draft(space);
    const behind = new Map<string, string>();
    for (const folder of folders) {
      const original = `shared/${folder}`;
      try {
        const times = [original, ...draft.filesAt(original)].map(
          (path) => draft.jail.stat(path)?.ctimeMs ?? 0,
        );
        if (!retry && handled.get(`${space}/${folder}`) === times.join()) continue;
        const isSettled = times.every((time) => Math.abs(Date.now() - time) > SETTLES_MS);
        if (isSettled) handled.set(`${space}/${folder}`, times.join());
        const reason = await update(core, draft, conversation, folder, isSettled);
        if (reason) behind.set(folder, reason);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        behind.set(folder, `it is behind ${original}: ${error.message}`);
      }
    }
    return behind;
  };
}

async function update(
  { store, ledger, outbox }: Parts,
  draft: Draft,
  conversationId: string,
  folder: string,
  isSettled: boolean,
): Promise<string | undefined> {
  const { space } = draft;
  const base = await loadBase(store.db, space, folder);
  if (base.size === 0) return `it was not copied from shared/${folder} here, so it does not follow that`;
  const now = originalOf(draft, folder);
  const files = [...new Set([...base.keys(), ...now.keys()])]
    .map((path) => ({ path, before: base.get(path), after: now.get(path) }))
    .filter(({ before, after }) => !isSame(before, after));
  if (files.length === 0) return undefined;
  if (!isSettled) return `it is behind shared/${folder}, which changed a moment ago`;

  const conversation = await loadConversation(store.db, conversationId);
  const key = newId();
  // The base moves with the landing and not with its undo, so what was undone is not applied again.
  const outcome = await ledger.land({
    ...{ space, origin: "import", run: key, key, files },
    summary: `${folder} took in the changes of its original`,
    record: async (tx, landed) => {
      const saved = savedLine(landed);
      const text = `The shared skill that ${literal(folder)} was copied from has changed, and the copy now has those changes too.\n${saved.text}`;
      await saveBase(tx.db, space, folder, now);
      await addMessage(tx.db, conversation, { role: "notice", text });
      await outbox.enqueue(tx, conversation, { ...saved, text });
    },
  });
  if (outcome.kind === "clashed") return `it is behind shared/${folder}: both have changed the same lines`;
  if (!changeOf(outcome)) await store.write(({ db }) => saveBase(db, space, folder, now));
  return undefined;
}

function originalOf(draft: Draft, folder: string): Files {
  return new Map(
    draft.filesAt(`shared/${folder}`).map((path) => [path.slice("shared/".length), draft.read(path)]),
  );
}

async function loadBase(db: Db, space: string, folder: string): Promise<Files> {
  const rows = await db
    .selectFrom("skill_bases")
    .selectAll()
    .where((eb) => eb.and({ space, folder }))
    .execute();
  return new Map(rows.map(({ path, bytes, executable }) => [path, { bytes, executable: executable === 1 }]));
}

async function saveBase(db: Db, space: string, folder: string, files: Files): Promise<void> {
  await db
    .deleteFrom("skill_bases")
    .where((eb) => eb.and({ space, folder }))
    .execute();
  for (const [path, file] of files) {
    if (!file) continue;
    await db
      .insertInto("skill_bases")
      .values({ space, folder, path, bytes: file.bytes, executable: Number(file.executable) })
      .execute();
  }
}
