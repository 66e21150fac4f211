import { bothEnds } from "../text/strings.ts";
import { attachmentNotes, type StoredMessage } from "./messages.ts";

const MARKS =
  /<(?=\/?\s*(person|forwarded|quoted|attached|assistant|call|result|error|notice|summary|already-reviewed|context)\b)/gi;

/** Text cannot close its own mark and pass as the person's. */
export function marked(mark: string, text: string, limit: number): string {
  return `<${mark}>${bothEnds(text, limit).replace(MARKS, "‹")}</${mark}>`;
}

/** A message for a model that reads about a chat, marked with where each part came from. `limit` is for the whole reading. */
export function describeMessage(message: StoredMessage, limit: number): string {
  const brief = Math.floor(limit / 30);
  switch (message.role) {
    case "user": {
      const quoted = message.quoted ? `${marked("quoted", message.quoted, brief)}\n` : "";
      const speaker = message.speaker ? `[${message.speaker}] ` : "";
      const attached = attachmentNotes(message).map((note) => `${marked("attached", note, brief)}\n`);
      return (
        quoted +
        attached.join("") +
        marked(message.forwarded ? "forwarded" : "person", speaker + message.text, limit / 2)
      );
    }
    case "assistant": {
      const calls = message.calls.map((call) => marked("call", `${call.name} ${call.arguments}`, brief));
      return [...(message.text ? [marked("assistant", message.text, limit / 8)] : []), ...calls].join("\n");
    }
    case "tool":
      return marked(message.isError ? "error" : "result", message.text, brief);
    case "notice":
      return message.isSummary ? "" : marked("notice", message.text, brief);
  }
}
