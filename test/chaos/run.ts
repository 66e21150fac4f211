// Kills the built command again and again, and checks its promises. See docs/performance.md.
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { packageRoot } from "../../src/base/package.ts";
import { Dice } from "./dice.ts";

const INSIDE = "MULL_CHAOS_HAS_NAMESPACE";
const FAULTS_SHOWN = 5;

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number, 1 or more.");
  return Number(text);
}

const options = new Command("npm run chaos --")
  .option("--seed <N>", "decides the requests and the faults", count, 1)
  .option("--kills <N>", "how often to kill Mull, in all", count, 100)
  .option("--homes <N>", "how many installations share the kills, side by side", count, 1)
  .option("--minutes <N>", "fail if the kills take longer", count, 30)
  .option("--build <FOLDER>", "test this build instead of a new one")
  .parse()
  .opts<{ seed: number; kills: number; homes: number; minutes: number; build?: string }>();

/** Runs this script again where it may mount a disk that nobody else sees. */
function enterNamespace(): number {
  const flags = process.getuid?.() === 0 ? ["--mount"] : ["--mount", "--map-root-user"];
  const probe = spawnSync("unshare", [...flags, "true"], { encoding: "utf8" });
  if (probe.status !== 0) {
    console.error(
      `The full disk needs Linux and \`unshare ${flags.join(" ")}\`: ${probe.error ?? probe.stderr}`,
    );
    return 1;
  }
  const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const env = { ...process.env, [INSIDE]: "1" };
  return spawnSync("unshare", [...flags, ...command], { env, stdio: "inherit" }).status ?? 1;
}

function build(): string {
  mkdirSync(join(packageRoot, ".builds"), { recursive: true });
  const folder = mkdtempSync(join(packageRoot, ".builds", "chaos-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  execFileSync(process.execPath, [join(packageRoot, "scripts", "build.mjs"), folder], { stdio: "inherit" });
  return folder;
}

async function main(): Promise<number> {
  const { runTrial } = await import("./trial.ts");
  const { seed, kills, homes, minutes } = options;
  const command = resolve(options.build ?? build(), "mull.js");
  const folder = mkdtempSync(join(tmpdir(), "mull-chaos-"));
  chmodSync(folder, 0o755);
  const startedAt = Date.now();
  const seconds = () => Math.round((Date.now() - startedAt) / 1000);
  let done = 0;
  const trials = await Promise.all(
    Array.from({ length: homes }, (_, index) =>
      runTrial({
        command,
        folder: join(folder, `${index}`),
        dice: new Dice(`${seed}/${index}`),
        kills: Math.floor((kills + index) / homes),
        deadline: startedAt + minutes * 60_000,
        onKill: () => ++done % 50 === 0 && console.error(`${done} kills in ${seconds()} s`),
      }),
    ),
  );

  const row = (name: string, value: unknown) => console.log(`${name.padEnd(52)}${String(value).padStart(8)}`);
  console.log(`Seed ${seed}, ${seconds()} s\n`);
  for (const name of [...new Set(trials.flatMap(({ record }) => [...record.counts.keys()]))].sort())
    row(
      name,
      trials.reduce((sum, { record }) => sum + (record.counts.get(name) ?? 0), 0),
    );
  console.log();

  const results = Object.keys(trials[0]!.findings).map((name) => ({
    name,
    faults: trials.flatMap(({ findings }, index) =>
      findings[name]!.map((fault) => `home ${index}, ${fault}`),
    ),
  }));
  results.push({
    name: "The kills were made in time",
    faults: done < kills ? [`only ${done} of ${kills}`] : [],
  });
  for (const { name, faults } of results) {
    row(name, faults.length > 0 ? `FAIL ${faults.length}` : "ok");
    for (const fault of faults.slice(0, FAULTS_SHOWN)) console.log(`    ${fault}`);
  }
  const failed = results.filter(({ faults }) => faults.length > 0).length;
  if (failed > 0) console.log(`\nThe homes that failed, with their logs and chats, are in ${folder}.`);
  else rmSync(folder, { recursive: true });
  console.log(`\n${results.length - failed} passed, ${failed} failed`);
  return failed > 0 ? 1 : 0;
}

// Exiting, unlike dying of a signal, also ends the copies of Mull.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
process.exit(process.env[INSIDE] ? await main() : enterNamespace());
