import { DAY } from "../../base/time.ts";
import type { Candidate, Verdict } from "../../changes/gate.ts";

/** Today somewhere on Earth, with time to spare for a run that crosses midnight. */
function isTodaysNote(path: string): boolean {
  const noon = Date.parse(`${/^memory\/(\d{4}-\d\d-\d\d)\.md$/.exec(path)?.[1]}T12:00Z`);
  return Math.abs(Date.now() - noon) < 1.25 * DAY;
}

const LIMITS: Partial<Record<Candidate["origin"], { allows(path: string): boolean; inWords: string }>> = {
  consolidation: {
    allows: (path) => /^(MEMORY\.md$|memory\/|skills\/)/.test(path),
    inWords: "MEMORY.md, memory/ and learned skills",
  },
  compaction: { allows: isTodaysNote, inWords: "today's daily note" },
  task: { allows: (path) => path.startsWith("output/"), inWords: "output/" },
};

export function withinItsOrigin({ origin, files }: Candidate): Verdict {
  const limit = LIMITS[origin];
  const stray = limit && files.find(({ path }) => !limit.allows(path));
  if (stray) return { refuse: `A ${origin} may change only ${limit.inWords}, not ${stray.path}.` };
  if (origin === "review" && files.some(({ path }) => path === "AGENT.md"))
    return { hold: "It changes AGENT.md, my standing instructions." };
  return undefined;
}
