import { setImmediate as nextTurn } from "node:timers/promises";
import type { Draft } from "../workspace/draft.ts";
import type { FileChange } from "../workspace/file.ts";
import { isLearned, LEARNED_IN_WORDS } from "../workspace/paths.ts";
import type { Origin } from "./changes.ts";

/** Outside text: nobody in the space wrote it. */
export interface Passage {
  /** Completes "comes from …". */
  source: string;
  text: string;
  /** It is this earlier reply of Mull's, and so outside text only if what led to it can no longer be checked. */
  reply?: number;
  /** The run that gave that reply had read no outside text. */
  isUnexposed?: boolean;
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
  /** What its run was shown since it last started. What came earlier is in the conversation's messages. */
  outside?: readonly Passage[];
  /** The files that leave files/ in the same step. */
  movedIn?: FileChange[];
  /** A person has seen it and said yes, so that nothing holds it. */
  isConfirmed?: boolean;
}

/** `refuse` has a reason that the model can act on, and `hold` one for the person who is to decide. */
export type Verdict =
  | {
      refuse: string;
      /** Where the reason comes from, if it is outside text. */
      source?: string;
      /** No other gate may see the candidate. */
      isFinal?: boolean;
    }
  | { hold: string }
  | undefined;

export type Refused = { kind: "refused"; reason: string; source?: string };
/** A person may allow it. */
export type Held = { kind: "held"; reason: string; files: FileChange[] };

/** Runs under the space's lock, so it must be quick. */
export type Gate = (candidate: Candidate) => Verdict | Promise<Verdict>;

/** Resolves with nothing if every gate lets it pass. */
export async function passGates(
  gates: readonly Gate[],
  candidate: Candidate,
): Promise<Refused | Held | undefined> {
  const refusals: string[] = [];
  const holds: string[] = [];
  let source: string | undefined;
  for (const gate of gates) {
    // On a huge file each gate takes a while, and other chats must not wait for them all.
    await nextTurn();
    const verdict = await gate(candidate);
    if (verdict && "refuse" in verdict) {
      if (verdict.isFinal) return { kind: "refused", reason: verdict.refuse };
      refusals.push(verdict.refuse);
      source ??= verdict.source;
    } else if (verdict && !candidate.isConfirmed) holds.push(verdict.hold);
  }
  if (refusals.length > 0) return { kind: "refused", reason: refusals.join(" "), source };
  return holds.length > 0 ? { kind: "held", reason: holds.join(" "), files: candidate.files } : undefined;
}

export const onlyLearnedFiles: Gate = ({ files }) => {
  const stray = files.find(({ path }) => !isLearned(path));
  return stray && { refuse: `${stray.path} is not among ${LEARNED_IN_WORDS}.` };
};
