export interface DiffLine {
  kind: "added" | "removed" | "same" | "gap" | "remark";
  text: string;
}

export interface FileDiff {
  path: string;
  remark?: "new" | "deleted";
  lines: DiffLine[];
}

const KINDS: Record<string, DiffLine["kind"]> = { "+": "added", "-": "removed", " ": "same" };

/** Reads the server's unified diff. A hunk's counts tell a removed `-- x` from a file's header. */
export function parsePatch(patch: string): FileDiff[] {
  const files: FileDiff[] = [];
  let before = "";
  let left = 0;
  for (const line of patch.split("\n")) {
    const lines = files.at(-1)?.lines ?? [];
    const kind = KINDS[line.charAt(0)];
    const hunk = line.match(/^@@ -\d+,(\d+) \+\d+,(\d+) @@/);
    if (left > 0 && kind) {
      lines.push({ kind, text: line.slice(1) });
      left -= kind === "same" ? 2 : 1;
    } else if (hunk) {
      if (lines.length > 0) lines.push({ kind: "gap", text: "" });
      left = Number(hunk[1]) + Number(hunk[2]);
    } else if (line.startsWith("--- ")) before = line.slice(4);
    else if (line === "+++ /dev/null") files.push({ path: before, remark: "deleted", lines: [] });
    else if (line.startsWith("+++ "))
      files.push({ path: line.slice(4), remark: before === "/dev/null" ? "new" : undefined, lines: [] });
    else if (line.startsWith("(")) lines.push({ kind: "remark", text: line });
  }
  return files;
}
