import { hash } from "node:crypto";
import { basename } from "node:path";
import { newId } from "../../base/id.ts";
import { safeName, saveUpload } from "../../chat/uploads.ts";
import { WorkingStep } from "../../chat/working-files.ts";
import type { Searcher } from "../../memory/search/searcher.ts";
import { decodeText } from "../../text/encoding.ts";
import type { Draft } from "../../workspace/draft.ts";
import { type FileVersion, isBinary, withText } from "../../workspace/file.ts";
import { cleanPath, isLearned, isWorking } from "../../workspace/paths.ts";
import type { Caller } from "../callers.ts";
import type { Change, FileContent, FileEntry } from "../contract/shapes.ts";
import { found, type Handlers, refuse } from "../handler.ts";
import { save } from "../saving.ts";
import type { Services } from "../services.ts";

const isWritable = (path: string): boolean => isLearned(path) || isWorking(path);

function versionOf(file: FileVersion): string {
  return hash("sha256", file.bytes).slice(0, 32);
}

function contentOf(path: string, file: FileVersion): FileContent {
  const text = isBinary(file) ? null : decodeText(file.bytes);
  return { path, text, size: file.bytes.length, version: versionOf(file), isWritable: isWritable(path) };
}

function entryOf({ jail }: Draft, path: string, isFolder: boolean): FileEntry {
  const stats = isFolder ? undefined : jail.stat(path);
  return {
    ...{ path, isFolder, size: stats?.size ?? 0, modifiedAt: stats ? Math.floor(stats.mtimeMs) : null },
    isWritable: isWritable(isFolder ? `${path}/_` : path),
  };
}

function assertUnchanged(path: string, file: FileVersion | undefined, version: string | null): void {
  if ((file ? versionOf(file) : null) !== version)
    refuse(409, version ? `${path} has changed since it was read.` : `${path} exists already.`);
}

export function fileHandlers({
  core,
  onClose,
}: Services): Handlers<
  "files" | "readFile" | "writeFile" | "deleteFile" | "download" | "upload" | "knowledge" | "search"
> {
  const { workspace } = core;
  const draftOf = (space: string): Draft => workspace.draft(space, { workingFiles: true });
  let searcher: Promise<Searcher> | undefined;

  /** One request touches either files/ or learned files. */
  async function apply(caller: Caller, draft: Draft, summary: string): Promise<Change | null> {
    const { space, changes } = draft;
    if (!changes.some(({ path }) => isWorking(path))) return save(core, caller, draft, summary);
    await workspace.assertRoom(space, changes, { isByPerson: true });
    for (const { path, before } of changes)
      assertUnchanged(path, draft.jail.read(path), before ? versionOf(before) : null);
    const id = newId();
    const step = new WorkingStep(workspace, { id, space, made: new Set() }, changes);
    const change = await save(core, caller, { space, changes: [] }, summary, {
      key: id,
      elsewhere: step.displaced,
    });
    step.finish();
    return change;
  }

  return {
    files({ space, query }) {
      const draft = draftOf(space);
      const folder = cleanPath(query.path);
      return {
        items: draft
          .list(folder)
          .map(({ name, isFolder }) => entryOf(draft, folder ? `${folder}/${name}` : name, isFolder)),
      };
    },

    knowledge({ space }) {
      const draft = draftOf(space);
      const paths = ["knowledge", "shared/knowledge"].flatMap((folder) => draft.filesAt(folder));
      return { items: paths.map((path) => entryOf(draft, path, false)) };
    },

    readFile({ space, query }) {
      const path = cleanPath(query.path);
      return contentOf(path, found(draftOf(space).read(path), "file"));
    },

    download({ http, space, query }) {
      const path = cleanPath(query.path);
      const { bytes } = found(draftOf(space).read(path), "file");
      return http.body(new Uint8Array(bytes), 200, {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": `attachment; filename*=UTF-8''${encodeURIComponent(safeName(basename(path)))}`,
      });
    },

    async writeFile({ caller, space, body }) {
      const draft = draftOf(space);
      const path = cleanPath(body.path);
      const before = draft.read(path);
      assertUnchanged(path, before, body.version);
      draft.put(path, withText(before, body.text));
      const change = await apply(caller, draft, `${before ? "Edited" : "Created"} ${path}.`);
      return { change, file: contentOf(path, found(draft.jail.read(path), "file")) };
    },

    async deleteFile({ caller, space, query }) {
      const draft = draftOf(space);
      const path = cleanPath(query.path);
      if (!path) refuse(400, "Name a file or a folder.");
      found(draft.kind(path), "file");
      if (query.version) assertUnchanged(path, draft.read(path), query.version);
      for (const file of draft.filesAt(path)) draft.put(file, undefined);
      return { change: await apply(caller, draft, `Deleted ${path}.`) };
    },

    async upload({ caller, space, query: { name, to, replace }, body: bytes }) {
      if (bytes.length === 0) refuse(400, "The file is empty.");
      if (to === "files") return { change: null, path: await saveUpload(workspace, space, name, bytes) };
      const draft = draftOf(space);
      const path = `knowledge/${safeName(name)}`;
      if (!replace && draft.read(path)?.bytes.equals(bytes) === false) refuse(409, `${path} exists already.`);
      draft.put(path, { bytes, executable: false });
      return { change: await apply(caller, draft, `Added ${path}.`), path };
    },

    async search({ space, query: { q, limit } }) {
      searcher ??= import("../../memory/search/searcher.ts").then(({ Searcher }) => {
        const opened = new Searcher(core);
        onClose(() => opened.close());
        return opened;
      });
      const { hits } = await (await searcher).search(space, q, { limit });
      return { items: hits.map((hit) => ({ ...hit, path: hit.path ?? null })) };
    },
  };
}
