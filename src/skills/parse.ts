import { parse } from "yaml";
import * as z from "zod";
import { messageOf } from "../base/errors.ts";
import { decodeText } from "../base/text.ts";

export type ParsedSkill = { name: string; description: string } | { problem: string };

const frontMatter = z.object({
  name: z.string().trim().optional().catch(undefined),
  description: z.string().trim().min(1),
});

/** Reads a SKILL.md. A missing name is taken from the folder. */
export function parseSkill(bytes: Buffer, folderName: string): ParsedSkill {
  const yaml = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(\n|$)/s.exec(decodeText(bytes).replaceAll("\r\n", "\n"))?.[1];
  if (yaml === undefined)
    return { problem: "it must start with front matter between two --- lines, holding name and description" };
  try {
    const fields = frontMatter.safeParse(parseLeniently(yaml));
    if (!fields.success) return { problem: "its front matter has no description" };
    return { name: fields.data.name || folderName, description: fields.data.description };
  } catch (error) {
    return { problem: `its front matter is not valid YAML (${messageOf(error).split("\n")[0]})` };
  }
}

function parseLeniently(yaml: string): unknown {
  const options = { schema: "failsafe", logLevel: "error" } as const;
  try {
    return parse(yaml, options);
  } catch {
    // Other clients accept a colon in a plain value, so many skills have one.
    const quoted = yaml.replace(
      /^([\w-]+:[ \t]+)([^"'[{|>\s].*:.*)$/gm,
      (_, key, value) => key + JSON.stringify(value),
    );
    return parse(quoted, options);
  }
}
