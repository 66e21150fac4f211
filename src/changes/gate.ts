import { setImmediate as nextTurn } from "node:timers/promises";
import { UserError } from "../base/errors.ts";
import type { Draft } from "../workspace/draft.ts";
import type { FileChange } from "../workspace/file.ts";
import { isLearned, LEARNED_IN_WORDS } from "../workspace/paths.ts";
import type { Origin } from "./changes.ts";

/** Text that a run was shown and that no person in the chat wrote, such as a tool's result. */
export interface Shown {
  /** The tool's name, or `context` for what was recalled into the turn. */
  tool: string;
  args: unknown;
  text: string;
}

/** What is about to land, already merged with the space as it is now. */
export interface Candidate {
  origin: Origin | "reversal";
  files: FileChange[];
  /** The space as it would be afterwards. */
  view: Draft;
  run?: string;
  conversation?: string;
  summary?: string;
  /** The person's words that it rests on. */
  evidence?: string[];
  /** What its run was shown since it last started. Earlier tool results are in the conversation's messages. */
  shown?: readonly Shown[];
  /** A person has seen it and said yes, so that nothing holds it. */
  isConfirmed?: boolean;
}

/** `refuse` has a reason that the model can act on, and `hold` one for the person who is to decide. */
export type Verdict = { refuse: string } | { hold: string } | undefined;

/** Runs under the space's lock, so it must be quick. */
export type Gate = (candidate: Candidate) => Verdict | Promise<Verdict>;

/** Nothing was changed. */
export class Refusal extends UserError {}

/** Nothing was changed, but a person may allow it. */
export class Held extends Refusal {
  readonly files: FileChange[];

  constructor(reason: string, files: FileChange[]) {
    super(reason);
    this.files = files;
  }
}

export async function passGates(gates: readonly Gate[], candidate: Candidate): Promise<void> {
  const refusals: string[] = [];
  const holds: string[] = [];
  for (const gate of gates) {
    // On a huge file each gate takes a while, and other chats must not wait for them all.
    await nextTurn();
    const verdict = await gate(candidate);
    if (verdict && "refuse" in verdict) refusals.push(verdict.refuse);
    else if (verdict && !candidate.isConfirmed) holds.push(verdict.hold);
  }
  if (refusals.length > 0) throw new Refusal(refusals.join(" "));
  if (holds.length > 0) throw new Held(holds.join(" "), candidate.files);
}

export const onlyLearnedFiles: Gate = ({ files }) => {
  const stray = files.find(({ path }) => !isLearned(path));
  return stray && { refuse: `${stray.path} is not among ${LEARNED_IN_WORDS}.` };
};
