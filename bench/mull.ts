import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { packageRoot } from "../src/base/package.ts";

export interface Installation {
  home: string;
  importMessages(space: string, messages: object[]): void;
  /** Puts the queries to one `mull search`, each when the last is answered. */
  search(space: string, queries: string[]): Promise<{ ids: string[]; ms: number }[]>;
}

/** A new build with an empty home and no model, which are removed afterwards. */
export async function withInstallation<Result>(
  use: (mull: Installation) => Promise<Result>,
): Promise<Result> {
  mkdirSync(join(packageRoot, ".builds"), { recursive: true });
  const folder = mkdtempSync(join(packageRoot, ".builds", "search-"));
  const [command, home, file] = [
    join(folder, "mull.js"),
    join(folder, "home"),
    join(folder, "messages.jsonl"),
  ];
  const env = { PATH: process.env.PATH, MULL_HOME: home };
  try {
    execFileSync(process.execPath, [join(packageRoot, "scripts", "build.mjs"), folder], { stdio: "inherit" });
    return await use({
      home,
      importMessages(space, messages) {
        writeFileSync(file, messages.map((message) => JSON.stringify(message)).join("\n"));
        execFileSync(process.execPath, [command, "import", "--space", space, file], { env });
      },
      async search(space, queries) {
        const args = [command, "search", "--space", space, "--json", "--limit", "10"];
        const child = spawn(process.execPath, args, { env, stdio: ["pipe", "pipe", "inherit"] });
        const closed = new Promise((resolve) => child.on("close", resolve));
        const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
        const answers = [];
        for (const query of queries) {
          const start = performance.now();
          child.stdin.write(`${query.replace(/[\r\n]+/g, " ")}\n`);
          const { value, done } = await lines.next();
          if (done) throw new Error("mull search ended early.");
          answers.push({
            ms: performance.now() - start,
            ids: JSON.parse(value).map(({ id }: { id: string }) => id),
          });
        }
        child.stdin.end();
        await closed;
        return answers;
      },
    });
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
