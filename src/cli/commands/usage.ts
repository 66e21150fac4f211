import { DAY } from "../../base/time.ts";
import { plural } from "../../text/strings.ts";
import { type Output, show, table, wholeNumber } from "../output.ts";
import { spaceOption } from "../space-option.ts";
import { openCore } from "../with-home.ts";

interface Options extends Output {
  space?: string;
  days: string;
  by: "space" | "model" | "purpose";
}

const COUNTS = ["calls", "inputTokens", "cachedTokens", "outputTokens"] as const;

export async function usage(options: Options): Promise<void> {
  const days = wholeNumber(options.days, "--days", 36_500);
  const since = Date.now() - days * DAY;
  await using core = await openCore();
  const only = options.space === undefined ? {} : { space: await spaceOption(core, options.space) };
  const sums = await core.store.db
    .selectFrom("usage")
    .select(({ fn, ref }) => [
      ref(options.by).as("name"),
      fn.countAll().as("calls"),
      fn.sum("input_tokens").as("inputTokens"),
      fn.sum("cached_tokens").as("cachedTokens"),
      fn.sum("output_tokens").as("outputTokens"),
    ])
    .where((eb) => eb.and(only))
    .where("at", ">=", since)
    .groupBy(options.by)
    .orderBy("inputTokens", "desc")
    .execute();
  const countsOf = (rows: typeof sums): Record<string, number> =>
    Object.fromEntries(
      COUNTS.map((count) => [count, rows.reduce((sum, row) => sum + Number(row[count]), 0)]),
    );
  const rows = sums.map((row) => ({ [options.by]: row.name, ...countsOf([row]) }));
  const total = countsOf(sums);
  const lines = table([
    [options.by, "calls", "input", "of it cached", "output"],
    ...rows.map((row) => Object.values(row)),
    ["total", ...Object.values(total)],
  ]);
  show(
    options,
    { since: new Date(since), rows, total },
    `Tokens in the last ${plural(days, "day")}`,
    lines.join("\n"),
  );
}
