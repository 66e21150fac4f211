import { codeBlock } from "../text/strings.ts";
import { type FileChange, isBinary, textIn } from "../workspace/file.ts";
import type { Outgoing } from "./channel.ts";

const LONGEST_IN_CHAT = 3500;

export async function unifiedDiff(files: FileChange[]): Promise<string> {
  return (await Promise.all(files.map(patchOf))).join("\n");
}

/** A short diff stands under the text, and a long one is attached. */
export async function withPatch(text: string, files: FileChange[], fileName: string): Promise<Outgoing> {
  const patch = (await unifiedDiff(files)) || "(no difference)";
  if (patch.length <= LONGEST_IN_CHAT) return { text: `${text}\n${codeBlock(patch, "diff")}` };
  return { text, files: [{ name: fileName, bytes: Buffer.from(patch) }] };
}

async function patchOf({ path, before, after }: FileChange): Promise<string> {
  const header = `--- ${before ? path : "/dev/null"}\n+++ ${after ? path : "/dev/null"}\n`;
  if (isBinary(before) || isBinary(after)) return `${header}(binary file)\n`;
  const { structuredPatch } = await import("diff");
  const patch = structuredPatch(path, path, textIn(before), textIn(after), "", "", {
    context: 2,
    stripTrailingCr: true,
    timeout: 1000,
  });
  if (!patch) return `${header}(rewritten; too large to compare)\n`;
  const hunks = patch.hunks.map(
    (hunk) =>
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@\n${hunk.lines.join("\n")}\n`,
  );
  return header + hunks.join("");
}
