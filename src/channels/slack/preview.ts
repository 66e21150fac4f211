import { MINUTE } from "../../base/time.ts";
import { type Address, DeliveryError, type Preview, type PreviewSlot } from "../../chat/channel.ts";
import { head } from "../../text/strings.ts";
import { pacedPreview } from "../paced-preview.ts";
import { describeFault, retryAfterMs } from "./api.ts";
import { formatForSlack } from "./format.ts";
import { deliveryFault, put, type Sending } from "./outbound.ts";

/** Slack allows a workspace 50 edits a minute. All previews together take 30, and leave the rest to replies. */
const FRAME_EVERY_MS = 2000;
/** A preview is one message, which this much Markdown fills. */
const PREVIEW_LENGTH = 8000;

export function previewOf(sending: Sending, to: Address, slot: PreviewSlot): Preview {
  const { clients, log } = sending;
  let shown = "";
  let status: Promise<unknown> | undefined;

  async function show(markdown: string, id: string | undefined): Promise<string | undefined> {
    const [first] = formatForSlack(head(markdown, PREVIEW_LENGTH));
    if (!first || first.text === shown) return id;
    if (id) {
      const wait = sending.nextFrameAt - performance.now();
      if (wait > 0) throw new DeliveryError("wait", "Another preview has the turn", wait);
      sending.nextFrameAt = performance.now() + FRAME_EVERY_MS;
    }
    try {
      const posted = await put(clients.quick, to, { text: first.text, blocks: [first.block] }, id);
      shown = first.text;
      return posted;
    } catch (error) {
      sending.nextFrameAt = Math.max(sending.nextFrameAt, performance.now() + retryAfterMs(error));
      throw deliveryFault(error);
    }
  }

  /** Slack shows a status only in threads. This one lapses after two minutes, so a crash cannot leave it on. */
  function setStatus(thread: string, text: string): Promise<unknown> {
    status = clients.quick.assistant.threads
      .setStatus({ channel_id: to.chat, thread_ts: thread, status: text })
      .catch((error: unknown) => log.debug({ reason: describeFault(error) }, "Slack shows no status"));
    return status;
  }

  const { thread } = to;
  const typing = thread ? { everyMs: MINUTE, show: () => setStatus(thread, "is working…") } : undefined;
  const preview = pacedPreview({ typing, text: { everyMs: FRAME_EVERY_MS, show } }, slot);
  return {
    ...preview,
    async end(): Promise<void> {
      await preview.end();
      // An edit does not clear the status, and the reply need not wait for that.
      if (thread) void status?.then(() => setStatus(thread, ""));
    },
  };
}
