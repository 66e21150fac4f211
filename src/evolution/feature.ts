import type { Core } from "../chat/core.ts";
import type { Assistant, Feature } from "../chat/feature.ts";
import { changeControls } from "./commands.ts";
import type { ReviewParts } from "./review.ts";
import { Scanner } from "./scanner.ts";
import { Undoer } from "./undo.ts";
import { undoShortcut } from "./undo-word.ts";

/** What a review works with. */
export type Reviewer = Pick<ReviewParts, "model" | "tools" | "sections" | "moreTools">;

export function evolutionFeature(core: Core, reviewer: Reviewer, assistant: () => Assistant): Feature {
  const undoer = new Undoer(core);
  const { commands, buttons } = changeControls({ ...core, undoer });
  const scanner = new Scanner({ ...core, ...reviewer, assistant });
  return {
    commands: [scanner.command, ...commands],
    buttons,
    tools: [undoer.tool()],
    shortcuts: [undoShortcut],
    statusLines: [scanner.statusLine],
    tick: () => scanner.scan(),
    close: () => scanner.workers.close(),
  };
}
