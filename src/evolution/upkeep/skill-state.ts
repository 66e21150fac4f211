import { basename } from "node:path";
import { inEndingsOf } from "../../changes/lines.ts";
import { type FileChange, type FileVersion, isBinary, textFile } from "../../workspace/file.ts";
import { isSkillFile } from "../../workspace/paths.ts";

export interface SkillState {
  /** A learned skill whose front matter names no stage is a draft. */
  stage: "draft" | "active" | "archived";
  isPinned: boolean;
}

const FRONT_MATTER = /^(\s*-{3,}[^\S\n]*\n.*?\n)(?=(?:-{3,}|\.{3})[^\S\n]*(?:\n|$))/s;
/** The comment tells this line from one that the skill's author wrote. */
const HIDDEN = "disable-model-invocation: true # while archived";
const STATE_LINES = new RegExp(`^(?:mull-(?:stage|pinned):.*|${HIDDEN})\\r?\\n`, "gim");

export function stateOf(file: FileVersion): SkillState {
  const head = FRONT_MATTER.exec(file.bytes.toString())?.[1]?.toLowerCase() ?? "";
  const stage = /^mull-stage:\W*(active|archived)/m.exec(head)?.[1] as SkillState["stage"] | undefined;
  return { stage: stage ?? "draft", isPinned: /^mull-pinned:\W*true/m.test(head) };
}

/** Leaves every other byte as it is. */
export function withState(file: FileVersion, { stage, isPinned }: SkillState): FileVersion {
  if (isBinary(file)) return file;
  const lines = [
    stage !== "draft" && `mull-stage: ${stage}`,
    stage === "archived" && HIDDEN,
    isPinned && "mull-pinned: true",
  ].flatMap((line) => (line ? `${line}\n` : []));
  const text = file.bytes
    .toString()
    .replace(FRONT_MATTER, (head) => head.replace(STATE_LINES, "") + inEndingsOf(head, lines.join("")));
  return textFile(text, file.executable);
}

export function withoutState(file: FileVersion): FileVersion {
  return withState(file, { stage: "draft", isPinned: false });
}

/** The state's lines are the same in every skill, so undoing them in one must not count against another. */
export function apartFromState(file: FileChange): FileChange {
  const { path, before, after } = file;
  if (!isSkillFile(basename(path))) return file;
  return { path, before: before && withoutState(before), after: after && withoutState(after) };
}
