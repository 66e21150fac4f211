import { type Change, findChanges, sumTouched, type Touched } from "../changes/changes.ts";
import { literal } from "../text/strings.ts";
import type { Button } from "./channel.ts";
import type { Footer, Reply } from "./feature.ts";

// How a change appears in a chat, whichever feature made it.

const MOST_LISTED = 6;
const CONVERTED = "(converted to UTF-8; undo if its letters now look wrong)";

export function undoButton({ id }: Change, label = "Undo"): Button {
  return { label, data: `undo:${id}` };
}

export function redoButton({ id }: Change): Button {
  return { label: "Redo", data: `redo:${id}` };
}

export function diffButton({ id }: Change): Button {
  return { label: "Diff", data: `diff:${id}` };
}

/** Marks a message as being about a change, so that a plain "undo" after it means that change. */
export function subjectOf({ id }: Change): string {
  return `change:${id}`;
}

export function changeIdIn(subject: string | undefined): string | undefined {
  return subject?.match(/^change:(\w+)$/)?.[1];
}

/** A skill's files count as one. */
function listTouched({ touched }: Change, describe: (total: Touched) => string): string[] {
  const lines = sumTouched(touched, (path) => path.match(/^skills\/[^/]+/)?.[0] ?? path).map(describe);
  return lines.length > MOST_LISTED
    ? [...lines.slice(0, MOST_LISTED), `and ${lines.length - MOST_LISTED} more`]
    : lines;
}

/** Such as `skills/weekly-report +3 −1`, counted from the real diff. */
export function touchedLines(change: Change): string[] {
  return listTouched(change, ({ path, added, removed, isConverted, displaced, movedTo }) =>
    [
      literal(path),
      displaced && (movedTo ? "moved" : displaced),
      added > 0 && `+${added}`,
      removed > 0 && `−${removed}`,
      isConverted && CONVERTED,
    ]
      .filter(Boolean)
      .join(" "),
  );
}

/** What a change was, in one line. */
export function titleOf(change: Change): string {
  return literal(change.summary) || listTouched(change, ({ path }) => literal(path)).join(", ");
}

export function savedLine(change: Change): Reply {
  return {
    text: `Saved #${change.number}: ${touchedLines(change).join(", ")}`,
    buttons: [undoButton(change), diffButton(change)],
    subject: subjectOf(change),
  };
}

export const savedFooter: Footer = async (db, { space, id }) =>
  (await findChanges(db, space, { run: id })).filter(({ state }) => state === "kept").map(savedLine);
