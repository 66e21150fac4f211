import { UserError } from "../../base/errors.ts";
import type { Attachment } from "../../chat/channel.ts";
import { attachmentKind } from "../attachment-kind.ts";
import { download } from "../download.ts";
import { type Clients, describeFault, forGrammy, isRefusal } from "./api.ts";
import type { Post } from "./update.ts";

export function attachmentsOf(post: Post): Attachment[] {
  const { photo, document, voice, audio } = post;
  function one(file: Post["document"], defaultName: string, defaultMime: string): Attachment[] {
    if (!file?.file_id) return [];
    const { file_name: name = defaultName, mime_type: mime = defaultMime } = file;
    return [
      { kind: attachmentKind(mime, file === voice), name, mime, size: file.file_size, ref: file.file_id },
    ];
  }
  // A photo comes in several sizes, the largest last.
  if (photo) return one(photo.at(-1), "photo.jpg", "image/jpeg");
  if (voice) return one(voice, "voice.ogg", "audio/ogg");
  if (audio) return one(audio, "audio.mp3", "audio/mpeg");
  // An animation is also given as a document.
  return "animation" in post ? [] : one(document, "file", "application/octet-stream");
}

/** A file's address holds the token and expires, so it is asked for each time and never kept. */
export async function downloadFile(
  { quick }: Clients,
  { ref }: Attachment,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Uint8Array> {
  const { file_path: path } = await quick.getFile(ref, forGrammy(signal)).catch((error: unknown) => {
    signal.throwIfAborted();
    if (!isRefusal(error, 400) || /temporarily/i.test(error.description))
      throw new Error(describeFault(error));
    const isTooBig = /too big/i.test(error.description);
    throw new UserError(
      isTooBig ? "Telegram gives bots no file over 20 MB." : "Telegram no longer has the file.",
    );
  });
  const root = quick.options?.apiRoot ?? "https://api.telegram.org";
  return (await download(`${root}/file/bot${quick.token}/${path}`, { maxBytes, signal })).bytes;
}
