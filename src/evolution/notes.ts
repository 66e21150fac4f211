import { literal, oneLine } from "../base/text.ts";
import { diffButton, subjectOf, titleOf, touchedLines, undoButton } from "../chat/change-lines.ts";
import type { Reply } from "../chat/feature.ts";
import type { Change } from "../workspace/changes.ts";

/** In a group, `speakerOf` names whose words a quote is. */
export function noteFor(change: Change, speakerOf: (quote: string) => string | undefined): Reply {
  const quotes = change.evidence
    .slice(0, 3)
    .map((quote) => `${literal(speakerOf(quote) ?? "You")} said: “${literal(oneLine(quote, 200))}”`);
  return {
    text: [`Learned #${change.number}: ${titleOf(change)}`, ...touchedLines(change), ...quotes].join("\n"),
    buttons: [undoButton(change), diffButton(change)],
    subject: subjectOf(change),
  };
}
