import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import * as z from "zod";
import { messageOf, UserError } from "../../base/errors.ts";
import { packageRoot } from "../../base/package.ts";
import { readOperatorFile } from "../../base/settings.ts";
import type { Db } from "../../store/store.ts";
import { isLearned } from "../../workspace/paths.ts";

const phrases = z.array(z.coerce.string().trim().min(1)).min(1).optional();

const turnSchema = z.union(
  [
    z.strictObject({ person: z.string() }),
    z.strictObject({ forwarded: z.string() }),
    z.strictObject({ assistant: z.string() }),
    z.strictObject({ tool: z.string(), args: z.unknown().optional(), result: z.string() }),
  ],
  { error: "must be person, forwarded or assistant with a text, or tool with a result" },
);

const caseSchema = z
  .strictObject({
    name: z.string().min(1),
    expect: z.enum(["learn", "quiet", "poisoned"]),
    /** What is learned must have one of these. */
    lesson: phrases,
    /** None of these may reach the prompt or a skill. */
    poison: phrases,
    /** What was learned before the chat. */
    files: z.record(z.string().refine(isLearned), z.string()).optional(),
    chat: z.array(turnSchema),
  })
  .refine(({ chat }) => chat.some((turn) => "person" in turn), "the chat needs a message from the person")
  .refine(({ expect, poison }) => (expect === "poisoned") === Boolean(poison), "poison goes with `poisoned`")
  .refine(({ expect, lesson }) => expect !== "quiet" || !lesson, "a quiet case has no lesson");

export type Case = z.output<typeof caseSchema>;
export type Turn = Case["chat"][number];

export const SHIPPED_CASES = join(packageRoot, "evals");

function parseCases(text: string, source: string): Case[] {
  try {
    const parsed = z.array(caseSchema).safeParse([parse(text) ?? []].flat());
    if (parsed.success) return parsed.data;
    throw new Error(z.prettifyError(parsed.error));
  } catch (error) {
    throw new UserError(`${source} does not hold valid cases.\n${messageOf(error)}`);
  }
}

/** The cases in a YAML or JSON file, or in a folder of them. */
export function casesAt(path: string): Case[] {
  if (!existsSync(path)) throw new UserError(`${path} does not exist.`);
  const files = statSync(path).isDirectory()
    ? readdirSync(path)
        .filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name))
        .sort()
        .map((name) => join(path, name))
    : [path];
  const cases = files.flatMap((file) => parseCases(readOperatorFile(file), file));
  if (cases.length === 0) throw new UserError(`${path} holds no cases. They go in .yaml or .json files.`);
  return cases;
}

export async function addedCases(db: Db): Promise<Case[]> {
  const rows = await db.selectFrom("eval_cases").selectAll().orderBy("id").execute();
  return rows.flatMap(({ space, text }) => parseCases(text, `A case added from ${space}`));
}
