export { noCollapse } from "./collapse.ts";
export { noDuplicateLines, noDuplicateSkills } from "./duplicates.ts";
export { handWrittenSkillsByProposal } from "./hand-written.ts";
export { withinItsOrigin } from "./origins.ts";
export { noPoisoning } from "./poisoning.ts";
export { noRelearning } from "./relearning.ts";
