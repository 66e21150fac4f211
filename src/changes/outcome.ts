import { UserError } from "../base/errors.ts";
import type { Change } from "./changes.ts";
import type { Held, Refused } from "./gate.ts";
import type { Clash } from "./merge.ts";

/** Later edits touched the same lines. */
export type Clashed = { kind: "clashed"; reason: string; clashes: Clash[] };

export type NotLanded = Refused | Held | Clashed;

/** How a landing, an undo or a redo ended. Only `landed` changed anything. */
export type LandingOutcome = { kind: "landed"; change: Change } | { kind: "unchanged" } | NotLanded;

/** Thrown by a landing's route or record, to end it with this outcome. It never leaves the ledger. */
export class Abandoned extends Error {
  readonly outcome: NotLanded;

  constructor(outcome: NotLanded) {
    super(outcome.reason);
    this.outcome = outcome;
  }
}

export function clashed(clashes: Clash[]): Clashed {
  const paths = [...new Set(clashes.map(({ path }) => path))];
  return { kind: "clashed", reason: `${paths.join(", ")} changed meanwhile. Read it again.`, clashes };
}

/** For a caller that can only pass a refusal on. Returns nothing if the files already were as asked. */
export function changeOf(outcome: LandingOutcome): Change | undefined {
  if ("reason" in outcome) throw new UserError(outcome.reason);
  return outcome.kind === "landed" ? outcome.change : undefined;
}
