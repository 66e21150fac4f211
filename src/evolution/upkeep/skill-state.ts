import { basename } from "node:path";
import { inEndingsOf } from "../../changes/lines.ts";
import { editFrontMatter, splitFrontMatter } from "../../text/front-matter.ts";
import { type FileChange, type FileVersion, isBinary, textIn, withText } from "../../workspace/file.ts";
import { isSkillFile } from "../../workspace/paths.ts";

export interface SkillState {
  /** A learned skill whose front matter names no stage is a draft. */
  stage: "draft" | "active" | "archived";
  isPinned: boolean;
}

/** The comment tells this line from one that the skill's author wrote. */
const HIDDEN = "disable-model-invocation: true # while archived";
const STATE_LINES = new RegExp(`^(?:mull-(?:stage|pinned):.*|${HIDDEN})\\r?\\n`, "gim");

export function stateOf(file: FileVersion): SkillState {
  const head = splitFrontMatter(textIn(file)).yaml?.toLowerCase() ?? "";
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
  const edit = (yaml: string): string => yaml.replace(STATE_LINES, "") + inEndingsOf(yaml, lines.join(""));
  return withText(file, editFrontMatter(textIn(file), edit));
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

/** That a skill has since been used, pinned or archived must not keep it from being taken back. */
export function isOnlyState({ path, after }: FileChange): boolean {
  return isSkillFile(basename(path)) && `${textIn(after)}\n`.replace(STATE_LINES, "").trim() === "";
}
