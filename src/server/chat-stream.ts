import { type SSEStreamingApi, streamSSE } from "hono/streaming";
import { SECOND } from "../base/time.ts";
import { openRun } from "../chat/runs.ts";
import type { Callers } from "./callers.ts";
import type { ChatEvent } from "./contract/shapes.ts";
import type { LiveEvent } from "./events.ts";
import { type Call, refuse } from "./handler.ts";
import type { Services } from "./services.ts";
import { toChatMessage } from "./web-messages.ts";

const MOST_STREAMS = 20;
const MESSAGES_AT_ONCE = 100;
/** Proxies close a connection that stays silent. */
const HEARTBEAT_MS = 20 * SECOND;
const PACE_MS = 40;

/** A stream holds only the latest live event of each type, so a slow reader costs no memory. */
export function chatStreams(
  { core: { store, log, access }, events }: Services,
  callers: Callers,
): (call: Call<"chatEvents">) => Response {
  const open = new Map<string, number>();

  async function follow(
    { http, caller: { chat }, query }: Call<"chatEvents">,
    stream: SSEStreamingApi,
  ): Promise<void> {
    const due = new Map<LiveEvent["type"], LiveEvent>();
    let wake = (): void => {};
    const note = (event: LiveEvent): void => {
      due.delete(event.type);
      due.set(event.type, event);
      wake();
    };
    const send = (event: ChatEvent, id?: number): Promise<void> =>
      stream.writeSSE({ event: event.type, data: JSON.stringify(event), id: id?.toString() });
    const stored = store.db.selectFrom("web_messages").selectAll().where("conversation", "=", chat.id);
    using cleanup = new DisposableStack();
    cleanup.defer(events.subscribe(chat.id, note));
    cleanup.use(setInterval(note, HEARTBEAT_MS, { type: "stored" }));
    const { signal } = cleanup.use(access.watch.over({ place: chat.account }));
    signal.addEventListener("abort", () => note({ type: "stored" }));
    stream.onAbort(() => wake());

    const resumed = Number(http.req.header("last-event-id") || query.after);
    let last = Number.isSafeInteger(resumed)
      ? resumed
      : ((await stored.orderBy("id", "desc").limit(1).executeTakeFirst())?.id ?? 0);
    const run = await openRun(store.db, chat.id);
    await send({ type: "state", isWorking: run !== undefined && run.retry_at <= Date.now() }, last);
    note({ type: "stored" });

    while (!stream.aborted) {
      if (due.size === 0)
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      // A revoked key or an ended login hears nothing more.
      if (stream.aborted || signal.aborted || (await callers.identify(http))?.chat.space !== chat.space)
        return;
      const batch = [...due.values()];
      due.clear();
      for (const event of batch) {
        if (event.type !== "stored") {
          await send(event);
          continue;
        }
        const rows = await stored.where("id", ">", last).orderBy("id").limit(MESSAGES_AT_ONCE).execute();
        for (const row of rows) await send({ type: "message", message: toChatMessage(row) }, row.id);
        last = rows.at(-1)?.id ?? last;
        if (rows.length === MESSAGES_AT_ONCE) note(event);
        if (rows.length === 0) await stream.write(":\n\n");
      }
      await stream.sleep(PACE_MS);
    }
  }

  return (call) => {
    const { id } = call.caller.credential;
    const count = (step: number): void => {
      const now = (open.get(id) ?? 0) + step;
      if (now > 0) open.set(id, now);
      else open.delete(id);
    };
    // Hono answers HEAD by dropping the body unread, which would leave the stream open.
    if (call.http.req.method === "HEAD") refuse(405, "Use GET.");
    if ((open.get(id) ?? 0) >= MOST_STREAMS) {
      call.http.header("Retry-After", "20");
      refuse(429, `At most ${MOST_STREAMS} streams may be open for one key or login.`);
    }
    count(1);
    call.http.header("X-Accel-Buffering", "no");
    return streamSSE(call.http, (stream) =>
      follow(call, stream)
        .catch((err: unknown) => log.error({ err }, "a chat stream failed"))
        .finally(() => count(-1)),
    );
  };
}
