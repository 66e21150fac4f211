// How several nodes scale, and what a turn costs: node bench/cluster.ts (Linux, with PostgreSQL installed)
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { loadavg } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { packageRoot } from "../src/base/package.ts";
import { startPostgres } from "../test/support/postgres/server.ts";
import { withFakes } from "./fakes.ts";
import { ANSWER } from "./platforms.ts";

const LEAST_RATIO = 2.5;
const TICK_MS = 10;

interface Load {
  nodes: number;
  runsAtOnce: number;
  modelMs: number;
  turns: number;
}

function cpuMs(pid: number | undefined): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]!.split(" ");
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

async function startNode(env: Record<string, string | undefined>) {
  const child = spawn(process.execPath, [join(folder, "mull.js"), "start"], {
    env: { PATH: process.env.PATH, MULL_PORT: "0", MULL_LOG_LEVEL: "warn", ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  for await (const line of createInterface(child.stdout))
    if (line.startsWith("Mull is running")) return child;
  throw new Error("A node did not start.");
}

/** Each person says one thing, all at once. The same people have spoken before, which warms the nodes up. */
function measure({ nodes, runsAtOnce, modelMs, turns }: Load) {
  return withFakes(async ({ env, model, telegram }) => {
    const shared = {
      ...env,
      MULL_HOME: mkdtempSync(join(folder, "home-")),
      MULL_DATABASE_URL: await postgres.newDatabase(),
      MULL_MAX_RUNS_AT_ONCE: String(runsAtOnce),
    };
    const children = await Promise.all(Array.from({ length: nodes }, () => startNode(shared)));
    const cpu = () => children.reduce((sum, { pid }) => sum + cpuMs(pid), 0);
    const round = () =>
      Promise.all(
        Array.from({ length: turns }, (_, index) => {
          telegram.say(index + 1, "Hello");
          return telegram.next(index + 1, "", 120_000);
        }),
      );
    try {
      await round();
      model.script = () => sleep(modelMs, ANSWER);
      const [start, cpuBefore] = [performance.now(), cpu()];
      await round();
      return { perSecond: (turns * 1000) / (performance.now() - start), cpuMs: (cpu() - cpuBefore) / turns };
    } finally {
      await Promise.all(children.map((child) => child.kill("SIGKILL") && once(child, "exit")));
    }
  });
}

mkdirSync(join(packageRoot, ".builds"), { recursive: true });
const folder = mkdtempSync(join(packageRoot, ".builds", "cluster-"));
const postgres = await startPostgres({ durable: true });
try {
  execFileSync(process.execPath, [join(packageRoot, "scripts", "build.mjs"), folder], { stdio: "inherit" });
  const slow = { runsAtOnce: 3, modelMs: 4000 };
  const one = await measure({ ...slow, nodes: 1, turns: 12 });
  const three = await measure({ ...slow, nodes: 3, turns: 36 });
  const ratio = three.perSecond / one.perSecond;
  console.log(`Slow model, one node:    ${one.perSecond.toFixed(2)} turns a second`);
  console.log(`Slow model, three nodes: ${three.perSecond.toFixed(2)} turns a second`);
  console.log(`Ratio: ${ratio.toFixed(2)} (at least ${LEAST_RATIO})`);
  const flatOut = await measure({ nodes: 3, runsAtOnce: 50, modelMs: 0, turns: 60 });
  console.log(`Instant model, three nodes: ${flatOut.perSecond.toFixed(1)} turns a second`);
  console.log(`The nodes' CPU time for a turn: ${flatOut.cpuMs.toFixed(1)} ms`);
  console.log(`Load average: ${loadavg()[0]?.toFixed(1)}`);
  if (ratio < LEAST_RATIO) process.exitCode = 1;
} finally {
  await postgres.stop();
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
