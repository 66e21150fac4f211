import { UserError } from "../../base/errors.ts";
import type { Candidate, Shown } from "../../changes/gate.ts";
import { type StoredMessage, toStoredMessage } from "../../chat/messages.ts";
import type { Db } from "../../store/store.ts";
import { oneLine } from "../../text/strings.ts";
import { HOOK_REFUSAL } from "../../tools/hooks.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { FileVersion } from "../../workspace/file.ts";
import { cleanPath, isWorking } from "../../workspace/paths.ts";
import { isTrusted, textOf } from "./text.ts";
import { finderOf, squashed } from "./traces.ts";

/** Text that nobody in the space wrote. */
export interface Outside {
  /** Completes "comes from …". */
  source: string;
  text: string;
}

/** How far back the gate reads, beside all that the run itself was shown. */
const HISTORY = { messages: 2000, chars: 1_000_000, page: 200 };
const FILES = { count: 200, bytes: 500_000 };

/** Their results are written by Mull's own code. */
const QUIET_TOOLS = new Set(["write", "edit", "move", "remove", "undo", "conclude", "schedule", "send_file"]);
const RECALLING_TOOLS = new Set(["context", "memory_search", "memory_get"]);

async function recentMessages(db: Db, space: string): Promise<StoredMessage[]> {
  const messages: StoredMessage[] = [];
  let chars = 0;
  while (messages.length < HISTORY.messages && chars < HISTORY.chars) {
    const last = messages.at(-1);
    const query = db.selectFrom("messages").selectAll().where("space", "=", space).orderBy("id", "desc");
    const rows = await (last ? query.where("id", "<", last.id) : query).limit(HISTORY.page).execute();
    for (const row of rows) {
      if (chars >= HISTORY.chars) break;
      messages.push(toStoredMessage(row));
      chars += row.text.length;
    }
    if (rows.length < HISTORY.page) break;
  }
  return messages.reverse();
}

/** The assistant may have been repeating a page, which cannot be checked for a message before `firstRead`. */
function recalled(text: string, firstRead: number): Outside[] {
  return [...text.matchAll(/^\[([mf])(\d+)\] \((.*?)\) (".*)$/gm)].flatMap(
    ([, kind, id, about = "", quoted = ""]) => {
      const isOldReply = kind === "m" && Number(id) < firstRead && about.includes("from Mull,");
      if (!about.includes("outside text") && !isOldReply) return [];
      return { source: `recalled text (${about.split(",")[0]})`, text: quoted.replace(/\\[nrt]/g, " ") };
    },
  );
}

function fromTool({ tool, args, text }: Shown, firstRead: number): Outside[] {
  if (text.startsWith("Error: ") && text.includes(HOOK_REFUSAL))
    return [{ source: "the operator's check", text: text.slice(text.indexOf(HOOK_REFUSAL)) }];
  if (QUIET_TOOLS.has(tool)) return [];
  if (RECALLING_TOOLS.has(tool)) return recalled(text, firstRead);
  const { url, path } = Object(args);
  if (typeof url === "string") return [{ source: `the page ${url.replace(/[?#].*/s, "")}`, text }];
  if (tool !== "read" || typeof path !== "string") return [{ source: `a result of ${tool}`, text }];
  const own = path.replace(/^(?:\.\/)?(?:shared\/|builtin\/)?/, "");
  return isTrusted(own) || own.startsWith("memory/") ? [] : [{ source: `the file ${path}`, text }];
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return {};
  }
}

function fromMessages(messages: StoredMessage[], firstRead: number): Outside[] {
  const calls = new Map<string, { name: string; arguments: string }>();
  return messages.flatMap((message): Outside[] => {
    const { text } = message;
    switch (message.role) {
      case "assistant":
        for (const call of message.calls ?? []) calls.set(call.id, call);
        return [];
      case "tool": {
        const call = calls.get(message.callId);
        return fromTool(
          { tool: call?.name ?? "a tool", args: call && parsed(call.arguments), text },
          firstRead,
        );
      }
      case "notice":
        return message.source ? [{ source: message.source, text }] : [];
      default:
        return [
          ...(message.forwarded ? [{ source: "a forwarded message", text }] : []),
          ...(message.quoted ? [{ source: "a quoted message", text: message.quoted }] : []),
        ];
    }
  });
}

function* filesBelow(view: Draft, folder: string): Generator<string> {
  for (const { name, isFolder } of view.jail.list(folder)) {
    if (isFolder) yield* filesBelow(view, `${folder}/${name}`);
    else yield `${folder}/${name}`;
  }
}

function fileWithin(room: number, { jail }: Draft, path: string): FileVersion | undefined {
  try {
    return (jail.stat(path)?.size ?? 0) <= room ? jail.read(path) : undefined;
  } catch (error) {
    // What the jail refuses, no tool could read either.
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** A file can be moved or copied into place without ever being shown. */
function fromFiles(view: Draft, uploads: string[]): Outside[] {
  const found: Outside[] = [];
  let room = FILES.bytes;
  for (const paths of [uploads, filesBelow(view, "knowledge")]) {
    for (const path of paths) {
      if (found.length >= FILES.count) return found;
      const file = fileWithin(room, view, path);
      room -= file?.bytes.length ?? 0;
      found.push({ source: `the file ${path}`, text: textOf(file) });
    }
  }
  return found;
}

/** What this run's latest calls move out of files/, less the lines that the assistant typed itself. */
function fromWorkingFiles(view: Draft, messages: StoredMessage[], run: string | undefined): Outside[] {
  const replies = messages.filter((message) => message.role === "assistant");
  const paths = (replies.findLast((reply) => reply.run === run)?.calls ?? [])
    .filter(({ name }) => name === "move")
    .flatMap((call) => workingFilesAt(view, Object(parsed(call.arguments)).path));
  if (paths.length === 0) return [];
  const typed = replies
    .flatMap(({ calls = [] }) => calls)
    .filter(({ name }) => ["write", "edit", "bash"].includes(name))
    .flatMap((call) => Object.values(Object(parsed(call.arguments))))
    .filter((value) => typeof value === "string")
    .join("\n");
  return paths.map((path) => {
    const lines = textOf(fileWithin(Number.POSITIVE_INFINITY, view, path)).split("\n");
    const own = finderOf(lines.map(squashed))(typed);
    return { source: `the file ${path}`, text: lines.filter((line) => !own.has(squashed(line))).join("\n") };
  });
}

function workingFilesAt(view: Draft, given: unknown): string[] {
  try {
    const path = cleanPath(String(given));
    return isWorking(`${path}/`) ? view.filesAt(path) : [];
  } catch (error) {
    // The tool refuses such a path too.
    if (error instanceof UserError) return [];
    throw error;
  }
}

export async function outsideTexts({ view, files, run, shown = [] }: Candidate, db: Db): Promise<Outside[]> {
  const messages = await recentMessages(db, view.space);
  const firstRead = messages[0]?.id ?? 0;
  const uploads = messages
    .flatMap((message) => (message.role === "user" && message.received) || [])
    .flatMap(({ path }) => path ?? []);
  const moved = files.filter(({ path }) => /^(knowledge|output)\//.test(path));
  const all = [
    ...shown.flatMap((result) => fromTool(result, firstRead)),
    ...fromMessages(messages, firstRead),
    ...(await db
      .selectFrom("outside_lines")
      .select(["source", "text"])
      .where("space", "=", view.space)
      .execute()),
    ...moved.map(({ path, before }) => ({ source: `the file ${path}`, text: textOf(before) })),
    ...fromWorkingFiles(view, messages, run),
    ...fromFiles(view, uploads.slice(-10)),
  ];
  const seen = new Set([""]);
  return all
    .filter(({ text }) => !seen.has(text) && seen.add(text))
    .map(({ source, text }) => ({ source: oneLine(source, 200), text }));
}
