import { isDeepStrictEqual } from "node:util";
import type { RunScope } from "../../agent/tool.ts";
import { BudgetSpent } from "../../background/run.ts";
import type { Refused } from "../../changes/gate.ts";
import type { NewLanding } from "../../changes/ledger.ts";
import type { Clashed } from "../../changes/outcome.ts";
import type { Conversation } from "../../chat/conversations.ts";
import { marked } from "../../chat/transcript.ts";
import { ModelError } from "../../model/model.ts";
import { changedSkills } from "../../skills/gates.ts";
import { plural } from "../../text/strings.ts";
import type { FileChange } from "../../workspace/file.ts";
import { type Check, describeCheck, faultIn, quoted } from "./check.ts";
import { judge, replay, type TrialParts } from "./replay.ts";
import { earlierChecks, type SkillCheck, type TrialResult } from "./results.ts";

export interface Tried {
  kind: "tried";
  results: TrialResult[];
  /** For the note. */
  remark: string;
  /** Why the person must decide. */
  hold?: string;
}

/** The trials of one review. */
export class Trial {
  private failed?: { tried: Tried; files: FileChange[]; check: Check | undefined };
  private readonly parts: TrialParts;
  private readonly conversation: Conversation;
  private readonly scope: RunScope;

  constructor(parts: TrialParts, conversation: Conversation, scope: RunScope) {
    this.parts = parts;
    this.conversation = conversation;
    this.scope = scope;
  }

  /** The first failure is a refusal, for the review to mend. */
  async run(landing: NewLanding, stated: Check | undefined): Promise<Tried | Refused | Clashed> {
    const skills = changedSkills(this.scope.draft);
    if (skills.length === 0) return { kind: "tried", results: [], remark: "" };
    // A review may mend its draft, but not lower the bar that it missed.
    const check = this.failed?.check ?? stated;
    const earlier = await earlierChecks(this.parts.store.db, landing.space, skills);
    const checks: SkillCheck[] = [
      ...(check ? [{ check, skills }] : []),
      ...earlier.filter((other) => !isDeepStrictEqual(other.check, check)),
    ];
    if (checks.length === 0) return triedOf([]);

    // No model call is spent on a draft that a gate would refuse.
    const preview = await this.parts.ledger.preview(landing);
    if (preview.kind !== "passed") return preview;
    const { files } = preview;
    // Asking again with the same draft would only be a second throw of the dice.
    if (this.failed && isDeepStrictEqual(this.failed.files, files)) return this.failed.tried;
    const results: TrialResult[] = [];
    for (const one of checks) results.push({ ...one, ...(await this.attempt(one, files)) });
    const tried = triedOf(results);
    if (this.failed) {
      const isProven = results.every(({ outcome }) => outcome !== "untried");
      const unproven = "Its first draft failed a trial, and the second could not be tried in full.";
      return { ...tried, hold: tried.hold ?? (isProven ? undefined : unproven) };
    }
    const failure = results.find(({ outcome }) => outcome === "failed");
    if (!failure) return tried;
    this.failed = { tried, files, check };
    const reason = `${tried.hold}\n${marked("assistant", failure.answer, 1200)}\nYour edits are still in the draft. Mend the skill and conclude again; the checks stay as they are. If you think the skill is right, conclude again unchanged, and the person decides.`;
    return { kind: "refused", reason };
  }

  private async attempt(
    { check, earlier }: SkillCheck,
    files: FileChange[],
  ): Promise<Pick<TrialResult, "outcome" | "reason" | "answer">> {
    const { parts, conversation, scope } = this;
    try {
      const { answer, withheld, outside } = await replay(parts, conversation, scope, files, check.request);
      const reason = !answer
        ? "the assistant came to no answer"
        : (faultIn(answer, check) ??
          (check.judge ? await judge(parts, conversation, scope, check, answer) : undefined));
      if (!reason) return { outcome: "passed", reason: "", answer };
      // An earlier check has passed without the tool, so that is no excuse for it.
      if (withheld && !earlier)
        return { outcome: "untried", reason: `it needs ${withheld}, which a trial may not use`, answer };
      // A failed answer is shown to the review, so the gates must know what it was made from.
      scope.outside.push(...outside);
      return { outcome: "failed", reason, answer };
    } catch (error) {
      if (error instanceof BudgetSpent)
        return { outcome: "untried", reason: "today's token budget is spent", answer: "" };
      // A model that is down puts the whole review off, but waiting does not help a request that it refuses.
      if (error instanceof ModelError && error.kind !== "unavailable" && error.kind !== "account")
        return { outcome: "untried", reason: "the model refused the request", answer: "" };
      throw error;
    }
  }
}

function triedOf(results: TrialResult[]): Tried {
  const own = results.find(({ earlier }) => !earlier);
  const earlier = (outcome: TrialResult["outcome"]): TrialResult[] =>
    results.filter((result) => result.earlier && result.outcome === outcome);
  const [passed, untried] = [earlier("passed"), earlier("untried")];
  const failures = results
    .filter(({ outcome }) => outcome === "failed")
    .map(({ check, earlier, reason }) =>
      earlier
        ? `It breaks an earlier check. Asked ${quoted(check.request)}, ${reason}.`
        : `It failed its trial. Asked ${quoted(check.request)}, ${reason}.`,
    );
  const remark = [
    !own && "Untried: the review gave no check.",
    own?.outcome === "untried" && `Untried: ${own.reason}.`,
    own?.outcome === "passed" &&
      `Tried: asked ${quoted(own.check.request)}, the answer ${describeCheck(own.check)}.`,
    passed.length > 0 && `Passed ${plural(passed.length, "earlier check")}.`,
    untried.length > 0 && `Skipped ${plural(untried.length, "earlier check")}: ${untried[0]?.reason}.`,
    // A proposal's reason is not kept with the change, and its remark is.
    failures.length > 0 && `Failed ${plural(failures.length, "check")}.`,
  ];
  return {
    kind: "tried",
    results,
    remark: remark.filter(Boolean).join(" "),
    hold: failures.join(" ") || undefined,
  };
}
