import { UserError } from "../base/errors.ts";
import type { Origin } from "./changes.ts";
import type { Draft } from "./draft.ts";
import type { FileChange } from "./file.ts";
import { isLearned, LEARNED_IN_WORDS } from "./paths.ts";

/** What is about to land, already merged with the space as it is now. */
export interface Candidate {
  origin: Origin | "reversal";
  files: FileChange[];
  /** The space as it would be afterwards. */
  view: Draft;
}

/** A reason that the model can act on, or nothing if the candidate may land. */
export type Verdict = { refuse: string } | undefined;

/** Runs under the space's lock, so it must be quick. */
export type Gate = (candidate: Candidate) => Verdict | Promise<Verdict>;

/** Nothing was changed. */
export class Refusal extends UserError {}

export async function passGates(gates: readonly Gate[], candidate: Candidate): Promise<void> {
  const reasons: string[] = [];
  for (const gate of gates) {
    const verdict = await gate(candidate);
    if (verdict) reasons.push(verdict.refuse);
  }
  if (reasons.length > 0) throw new Refusal(reasons.join(" "));
}

export const onlyLearnedFiles: Gate = ({ files }) => {
  const stray = files.find(({ path }) => !isLearned(path));
  return stray && { refuse: `${stray.path} is not among ${LEARNED_IN_WORDS}.` };
};
