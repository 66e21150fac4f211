import type { Db } from "../store.ts";

// Until this format, a tool result's failure and source were read from its text and its tool's name.
// Both become fields. The names and sentences here are those of the earlier formats, and never change.

const PAGE = 500;
const OWN_RESULTS = ["write", "edit", "move", "remove", "undo", "schedule", "send_file"];
const OWN_FILE = /^(\.\/)?(shared\/|builtin\/)?(AGENT\.md$|MEMORY\.md$|skills\/|memory\/)/;
const HIT = /^\[[mf](\d+)\] \((.*?)\) "(.*)$/gm;

interface Call {
  id: string;
  name: string;
  arguments: string;
}

export async function markToolResults(db: Db): Promise<void> {
  const calls = new Map<string, Call[]>();
  for (let after = 0; ; ) {
    const rows = await db
      .selectFrom("messages")
      .select(["id", "conversation", "role", "text", "details"])
      .where("id", ">", after)
      .where((eb) => eb("role", "=", "tool").or("details", "like", '%"calls":[{%'))
      .orderBy("id")
      .limit(PAGE)
      .execute();
    if (rows.length === 0) return;
    for (const { id, conversation, role, text, details } of rows) {
      after = id;
      const fields = JSON.parse(details);
      if (role === "assistant") calls.set(conversation, fields.calls);
      if (role !== "tool") continue;
      const call = calls.get(conversation)?.find((one) => one.id === fields.callId);
      const marked = { ...fields, isError: text.startsWith("Error: ") || undefined, ...sourceOf(text, call) };
      await db
        .updateTable("messages")
        .set({ details: JSON.stringify(marked) })
        .where("id", "=", id)
        .execute();
    }
  }
}

function sourceOf(text: string, call: Call | undefined): object {
  const { name = "a tool", arguments: json = "" } = call ?? {};
  const argument = (key: string): string => new RegExp(`"${key}"\\s*:\\s*"([^"?#]*)`).exec(json)?.[1] ?? "";
  if (OWN_RESULTS.includes(name))
    return text.includes("The operator's check refused this:") ? { source: "the operator's check" } : {};
  if (name === "read")
    return OWN_FILE.test(argument("path")) ? {} : { source: `the file ${argument("path")}` };
  if (name === "web_fetch") return { source: `the page ${argument("url")}` };
  if (name !== "memory_search" && name !== "memory_get") return { source: `a result of ${name}` };
  const passages = [...text.matchAll(HIT)].flatMap(([, id, about = "", quoted = ""]) => {
    const passage = {
      source: `recalled text (${about.split(",")[0]})`,
      text: quoted.replace(/\\[nrt]/g, " "),
    };
    if (about.includes("outside text")) return passage;
    return about.includes("from Mull,") ? { ...passage, reply: Number(id) } : [];
  });
  return { passages };
}
