import type { Attachment } from "../chat/channel.ts";

/**
 * A transcript counts as the sender's own words. So only what the platform marks as recorded in its app is
 * a voice note: any other audio may be music, a podcast or someone else speaking.
 */
export function attachmentKind(mime: string, isRecording: boolean): Attachment["kind"] {
  if (isRecording) return "voice";
  return /^image\/(jpeg|png|webp|gif)$/.test(mime) ? "image" : "document";
}
