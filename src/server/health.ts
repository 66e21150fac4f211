import type { Uses } from "../chat/core.ts";

type Health = { ok: boolean };

/** Anyone may ask, so a channel's reason stays in /status and the log. */
export function healthOf({ channels }: Uses<"channels">): Health & { channels: Record<string, Health> } {
  const states = [...channels].map(([name, channel]) => [name, { ok: channel.health().ok }] as const);
  return { ok: states.every(([, { ok }]) => ok), channels: Object.fromEntries(states) };
}

type Sample = [labels: Record<string, string>, value: unknown];

function metric(name: string, type: "gauge" | "counter", help: string, samples: Sample[]): string {
  const lines = samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
    return `${name}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${Number(value ?? 0)}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join("")}`;
}

/** Prometheus's text format. Labels come from code alone, and name no person or space. */
export async function metricsOf(
  core: Uses<"store" | "channels">,
  answers: ReadonlyMap<number, number>,
): Promise<string> {
  const { db } = core.store;
  const count = db.fn.countAll().as("count");
  const single = (name: string, type: "gauge" | "counter", help: string, value: unknown): string =>
    metric(name, type, help, [[{}, value]]);
  const [inbox] = await db.selectFrom("inbox").select(count).where("content", "is not", null).execute();
  const [runs] = await db.selectFrom("runs").select(count).where("ended_at", "is", null).execute();
  const [proposals] = await db.selectFrom("proposals").select(count).where("state", "=", "pending").execute();
  const outbox = await db
    .selectFrom("outbox")
    .select(["state", count])
    .where("state", "in", ["pending", "failed"])
    .groupBy("state")
    .execute();
  const changes = await db.selectFrom("changes").select(["state", count]).groupBy("state").execute();
  const tokens = await db
    .selectFrom("usage")
    .select(({ fn }) => [
      "purpose",
      fn.sum("input_tokens").as("input"),
      fn.sum("cached_tokens").as("cached"),
      fn.sum("output_tokens").as("output"),
    ])
    .where("at", ">=", Math.floor(performance.timeOrigin))
    .groupBy("purpose")
    .execute();
  const byState = (rows: { state: string; count: unknown }[], states: string[]): Sample[] =>
    states.map((state) => [{ state }, rows.find((row) => row.state === state)?.count]);
  const { user, system } = process.cpuUsage();

  return [
    metric(
      "mull_channel_up",
      "gauge",
      "Whether a channel receives messages.",
      Object.entries(healthOf(core).channels).map(([channel, { ok }]) => [{ channel }, ok]),
    ),
    single("mull_inbox_waiting", "gauge", "Events that wait to be handled.", inbox?.count),
    single("mull_runs_open", "gauge", "Chat runs that have not ended.", runs?.count),
    metric(
      "mull_outbox_messages",
      "gauge",
      "Messages that are not delivered.",
      byState(outbox, ["pending", "failed"]),
    ),
    metric("mull_changes", "gauge", "Changes to learned files.", byState(changes, ["kept", "undone"])),
    single("mull_proposals_pending", "gauge", "Proposals that wait for a person.", proposals?.count),
    metric(
      "mull_tokens_total",
      "counter",
      "Model tokens since the start. Cached ones are a part of the input.",
      tokens.flatMap(({ purpose, ...kinds }) =>
        Object.entries(kinds).map(([kind, sum]): Sample => [{ purpose, kind }, sum]),
      ),
    ),
    metric(
      "mull_http_responses_total",
      "counter",
      "HTTP responses.",
      [...answers].map(([status, times]) => [{ status: String(status) }, times]),
    ),
    single("process_resident_memory_bytes", "gauge", "Resident memory.", process.memoryUsage.rss()),
    single("process_cpu_seconds_total", "counter", "CPU time.", (user + system) / 1e6),
    single("process_start_time_seconds", "gauge", "When Mull started.", performance.timeOrigin / 1000),
  ].join("");
}
