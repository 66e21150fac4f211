// npm run bench -- [--rounds N] [SUITE...]
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { cpus } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { packageRoot } from "../src/base/package.ts";
import { type Result, table } from "./report.ts";
import type { RunningBot, Subject, Suite } from "./suite.ts";

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "5" } },
  allowPositionals: true,
});
const rounds = Number(values.rounds);
const known = readdirSync(new URL("suites", import.meta.url)).map((file) => basename(file, ".ts"));
if (!Number.isInteger(rounds) || rounds < 1 || positionals.some((name) => !known.includes(name))) {
  console.error(`Usage: npm run bench -- [--rounds N] [${known.join("] [")}]`);
  process.exit(1);
}

// Homes go here too: a temporary folder may be in memory, where a durable write costs nothing.
mkdirSync(join(packageRoot, ".builds"), { recursive: true });
const scratch = mkdtempSync(join(packageRoot, ".builds", "bench-"));
const children: ChildProcess[] = [];
process.on("SIGINT", () => process.exit(130));
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

function launch(args: string[], env: Record<string, string>): RunningBot {
  const child = spawn(process.execPath, args, {
    env: { PATH: process.env.PATH, MULL_PORT: "0", ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  children.push(child);
  let errors = "";
  child.stderr.on("data", (text) => {
    errors += text;
  });
  const closed = new Promise<void>((resolve) =>
    child.on("close", () => {
      if (!child.killed) throw new Error(`${args.join(" ")} ended by itself:\n${errors}`);
      resolve();
    }),
  );
  return {
    residentMegabytes: () => Number(execFileSync("ps", ["-o", "rss=", "-p", String(child.pid)])) / 1024,
    stop() {
      child.kill("SIGTERM");
      return closed;
    },
  };
}

async function runSuite(suite: Suite): Promise<Result[]> {
  const bots: [Subject["name"], string[]][] = [["mull", [join(scratch, "mull.js"), "start"]]];
  if (suite.baseline) bots.push(["baseline", [fileURLToPath(suite.baseline)]]);
  const results = new Map<string, Result>(
    Object.entries(suite.rows).map(([key, row]) => [key, { ...row, baseline: [], mull: [] }]),
  );
  for (let round = 0; round < rounds; round++) {
    // They take turns at going first, so that drift in the machine's speed meets both alike.
    for (const [name, args] of bots.reverse()) {
      const MULL_HOME = mkdtempSync(join(scratch, "home-"));
      const figures = await suite.measure({ name, launch: (env) => launch(args, { MULL_HOME, ...env }) });
      for (const [key, value] of Object.entries(figures)) results.get(key)![name].push(value!);
    }
    process.stderr.write(".");
  }
  return [...results.values()];
}

execFileSync(process.execPath, [join(packageRoot, "scripts", "build.mjs"), scratch], { stdio: "inherit" });
const results: Result[] = [];
for (const name of positionals.length > 0 ? positionals : known) {
  process.stderr.write(`${name} `);
  results.push(...(await runSuite((await import(`./suites/${name}.ts`)).default)));
  process.stderr.write("\n");
}
const machine = `${cpus().length} cores (${cpus()[0]?.model}), ${process.platform}, Node ${process.version}`;
console.log(`\nMedian (least–most) of ${rounds} rounds on ${machine}\n\n${table(results)}`);
