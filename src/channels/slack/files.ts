import { UserError } from "../../base/errors.ts";
import type { Attachment } from "../../chat/channel.ts";
import { attachmentKind } from "../attachment-kind.ts";
import { download } from "../download.ts";
import type { SlackFile } from "./payloads.ts";

const FILE_ORIGINS = ["https://files.slack.com", "https://files-origin.slack.com"];

export function toAttachment({ name, mimetype, subtype, size, url_private }: SlackFile): Attachment {
  const mime = mimetype || "application/octet-stream";
  const kind = attachmentKind(mime, subtype === "slack_audio");
  return { kind, name: name || "file", mime, size, ref: url_private ?? "" };
}

/** A file that was added from another service has that service's address, which must never see the token. */
export function isSlackFile(address: string, apiUrl: string | undefined): boolean {
  const origin = URL.parse(address)?.origin ?? "";
  return FILE_ORIGINS.includes(origin) || (apiUrl !== undefined && origin === new URL(apiUrl).origin);
}

export async function downloadFile(
  { botToken, apiUrl }: { botToken?: string; apiUrl?: string },
  { ref, size }: Attachment,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Uint8Array> {
  if (!isSlackFile(ref, apiUrl)) {
    throw new UserError("Slack does not hand out that file. Please upload the file itself.");
  }
  const headers = { Authorization: `Bearer ${botToken}` };
  const { bytes, contentType } = await download(ref, { headers, maxBytes, signal });
  // Without the scope, Slack answers 200 with its sign-in page. A real HTML file has the size that was announced.
  if (contentType?.startsWith("text/html") && bytes.length !== size) {
    throw new UserError(
      "Slack sent its sign-in page instead of the file. Give the Slack app the scope files:read, and reinstall it.",
    );
  }
  return bytes;
}
