import * as z from "zod";

// Every value in the file is read as text, so that 007, 1.10 and `no` arrive as they were typed.

/** Text with its variables filled in. */
export type Text = z.ZodType<string, string>;

/** Settings by name. Names are matched in any case, and a blank value counts as unset. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const names = Object.keys(shape);
  const error = (issue: { code?: string }): string =>
    issue.code === "unrecognized_keys"
      ? `is not a setting here. Check its indentation, remove it, or use one of: ${names.join(", ")}`
      : `must hold indented settings (${names.join(", ")}), each with a space after its colon`;
  return z.preprocess(
    (value, context) => {
      if (!isMapping(value)) return value;
      const settings = new Map<string, unknown>();
      for (const [typed, setting] of Object.entries(value)) {
        const name = names.find((known) => plain(known) === plain(typed)) ?? typed;
        if (settings.has(name))
          context.addIssue({ code: "custom", path: [typed], message: "is set twice. Keep one" });
        if (setting !== "" && setting !== null) settings.set(name, setting);
      }
      return Object.fromEntries(settings);
    },
    z.strictObject(shape, { error }),
  );
}

export function mapOf<Value>(value: z.ZodType<Value>): z.ZodType<Record<string, Value>> {
  return z.record(z.string(), value, { error: "must hold indented `name: value` lines" }).default({});
}

export function oneOrMore<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.preprocess(
    (value) => (typeof value === "string" ? value.split(/[\s,]+/).filter(Boolean) : value),
    z.array(item, { error: "must be a list, such as [one, two]" }),
  );
}

export function seconds(text: Text, fallback: number): z.ZodType<number> {
  const error = "must be a number of seconds from 1 to 3600";
  return text.transform(Number).pipe(z.number(error).min(1, error).max(3600, error)).default(fallback);
}

/** As `oneOrMore`, for items that hold spaces or commas. */
export function oneOrList<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.preprocess((value) => [value].flat(), z.array(item)).default([]);
}

export const flag: z.ZodType<boolean, string> = z.stringbool({ error: "must be true or false" });

export function plain(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, "");
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
