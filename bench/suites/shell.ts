import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { homeAt } from "../../src/base/home.ts";
import { silentLog } from "../../src/base/log.ts";
import { loadSettings } from "../../src/base/settings.ts";
import { textFile } from "../../src/workspace/file.ts";
import { type Engine, Shell } from "../../src/workspace/shell/shell.ts";
import { prepareHome, Workspace } from "../../src/workspace/workspace.ts";
import { defineSuite, median, milliseconds } from "../suite.ts";

/** The median time of reading one file in a space of 100. */
async function timeCalls(engine: Engine, calls: number): Promise<number> {
  const home = homeAt(mkdtempSync(join(tmpdir(), "mull-bench-")));
  try {
    prepareHome(home);
    const settings = loadSettings(home, { MULL_SHELL: engine });
    const workspace = new Workspace(home, settings);
    for (let index = 0; index < 100; index++) workspace.write("a", `files/${index}`, textFile("text"));
    const shell = new Shell({ workspace, settings, log: silentLog });
    const draft = workspace.draft("a", { workingFiles: true });
    const call = async (): Promise<void> => {
      const { output } = await shell.run(draft, "cat files/1");
      if (output !== "text") throw new Error(output);
    };
    const times: number[] = [];
    while (times.length < calls) times.push(await milliseconds(call));
    return median(times);
  } finally {
    rmSync(home.root, { recursive: true });
  }
}

export default defineSuite({
  rows: {
    bubblewrap: { label: "Shell call in bubblewrap, ms", target: { atMost: 30 } },
    justBash: { label: "Shell call in just-bash, run from source, ms" },
  },
  measure: async () => ({
    bubblewrap: await timeCalls("bubblewrap", 31),
    justBash: await timeCalls("just-bash", 3),
  }),
});
