import type { PromptSection } from "../agent/prompt.ts";
import type { Tool } from "../agent/tool.ts";
import type { Core } from "../chat/core.ts";
import type { Assistant, Feature } from "../chat/feature.ts";
import type { Model } from "../model/model.ts";
import { changeControls } from "./commands.ts";
import { Scanner } from "./scanner.ts";
import { Undoer } from "./undo.ts";
import { undoShortcut } from "./undo-word.ts";

/** What a review works with. */
export interface Reviewer {
  model: Model;
  tools: readonly Tool[];
  sections: readonly PromptSection[];
}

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
