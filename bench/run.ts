// npm run bench -- [--rounds N] [--profile FOLDER] [--before MULL_JS] [--openclaw FOLDER [--openclaw-node PROGRAM]] [SUITE...]
import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { cpus } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs, promisify } from "node:util";
import { packageRoot } from "../src/base/package.ts";
import { openClawIn } from "./openclaw.ts";
import { growthTable, type Result, type Series, table } from "./report.ts";
import type { Program, RunningBot, Suite } from "./suite.ts";

const { values, positionals } = parseArgs({
  options: {
    rounds: { type: "string", default: "5" },
    profile: { type: "string" },
    before: { type: "string" },
    openclaw: { type: "string" },
    "openclaw-node": { type: "string", default: process.execPath },
  },
  allowPositionals: true,
});
const rounds = Number(values.rounds);
const known = readdirSync(new URL("suites", import.meta.url)).map((file) => basename(file, ".ts"));
if (!Number.isInteger(rounds) || rounds < 1 || positionals.some((name) => !known.includes(name))) {
  console.error(
    `Usage: npm run bench -- [--rounds N] [--profile FOLDER] [--before MULL_JS] [--openclaw FOLDER [--openclaw-node PROGRAM]] [${known.join("] [")}]`,
  );
  process.exit(1);
}
const openClaw =
  values.openclaw === undefined ? undefined : openClawIn(values.openclaw, values["openclaw-node"]);

// Homes go here too: a temporary folder may be in memory, where a durable write costs nothing.
mkdirSync(join(packageRoot, ".builds"), { recursive: true });
const scratch = mkdtempSync(join(packageRoot, ".builds", "bench-"));
const mull = join(scratch, "mull.js");
const children = new Set<ChildProcess>();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(130));
process.on("exit", () => {
  for (const child of children) process.kill(-child.pid!, "SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

/** Each bot leads a process group, so that the processes which it starts are ended with it. */
function launch({ node, args, env, cwd }: Program): RunningBot {
  const child = spawn(node, args, { env, cwd, stdio: ["ignore", "ignore", "pipe"], detached: true });
  children.add(child);
  child.on("exit", () => children.delete(child));
  let [errors, isStopped] = ["", false];
  child.stderr.on("data", (text) => {
    errors += text;
  });
  const closed = new Promise<void>((resolve) =>
    child.on("close", () => {
      if (!isStopped) throw new Error(`${args.join(" ")} ended by itself:\n${errors}`);
      resolve();
    }),
  );
  return {
    residentMegabytes: () => Number(execFileSync("ps", ["-o", "rss=", "-p", String(child.pid)])) / 1024,
    stop() {
      isStopped = true;
      if (children.has(child)) process.kill(-child.pid!, "SIGTERM");
      return closed;
    },
  };
}

type Starter = (home: string, env: Record<string, string>) => Program;

function script(...args: string[]): Starter {
  if (values.profile) args.unshift("--cpu-prof", `--cpu-prof-dir=${values.profile}`);
  return (MULL_HOME, env) => ({
    node: process.execPath,
    args,
    env: { PATH: process.env.PATH, MULL_PORT: "0", MULL_HOME, ...env },
  });
}

async function runSuite(suite: Suite): Promise<Result[]> {
  const bots: [Series, Starter][] = [["mull", script(mull, "start")]];
  if (suite.scales) bots.push(["tenfold", script(mull, "start")]);
  if (values.before) bots.push(["before", script(values.before, "start")]);
  if (suite.baseline) bots.push(["baseline", script(fileURLToPath(suite.baseline))]);
  if (suite.suitsOpenClaw && openClaw) bots.push(["openclaw", openClaw]);
  const results = new Map<string, Result>(
    Object.entries(suite.rows).map(([key, row]) => [
      key,
      { ...row, baseline: [], before: [], mull: [], openclaw: [], tenfold: [] },
    ]),
  );
  for (let round = 0; round < rounds; round++) {
    // They take turns at going first, so that drift in the machine's speed meets all alike.
    for (const [series, start] of bots.reverse()) {
      const home = mkdtempSync(join(scratch, "home-"));
      const figures = await suite.measure({
        name: series === "tenfold" || series === "before" ? "mull" : series,
        scale: series === "tenfold" ? 10 : 1,
        home,
        launch: (env) => launch(start(home, env)),
        async command(words, settings) {
          const { node, args, env } = script(series === "before" ? values.before! : mull, ...words)(
            home,
            settings,
          );
          return (await promisify(execFile)(node, args, { env })).stdout;
        },
      });
      for (const [key, value] of Object.entries(figures))
        if (value !== undefined) results.get(key)![series].push(value);
    }
    process.stderr.write(".");
  }
  return [...results.values()];
}

execFileSync(process.execPath, [join(packageRoot, "scripts", "build.mjs"), scratch], { stdio: "inherit" });
const [compared, scaled]: [Result[], Result[]] = [[], []];
for (const name of positionals.length > 0 ? positionals : known) {
  process.stderr.write(`${name} `);
  const suite: Suite = (await import(`./suites/${name}.ts`)).default;
  (suite.scales ? scaled : compared).push(...(await runSuite(suite)));
  process.stderr.write("\n");
}
const machine = `${cpus().length} cores (${cpus()[0]?.model}), ${process.platform}, Node ${process.version}`;
console.log(`\nMedian (least–most) of ${rounds} rounds on ${machine}`);
if (compared.length > 0) console.log(`\n${table(compared)}`);
if (scaled.length > 0) console.log(`\n${growthTable(scaled)}`);
