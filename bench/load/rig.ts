import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { loadavg } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { type Home, homeAt } from "../../src/base/home.ts";
import { packageRoot } from "../../src/base/package.ts";
import { MINUTE } from "../../src/base/time.ts";
import type { Reply } from "../../test/support/fakes/model.ts";
import { type Fakes, withFakes } from "../fakes.ts";
import { ANSWER } from "../platforms.ts";
import { milliseconds } from "../suite.ts";

export const MB = 2 ** 20;
export const SMALL_HEAP = { NODE_OPTIONS: "--max-old-space-size=256" };
export const PATIENCE_MS = 2 * MINUTE;
/** Linux counts CPU time in hundredths of a second. */
const TICK_MS = 10;

export interface Usage {
  residentMb: number;
  peakMb: number;
  handles: number;
  /** With that of the children that have ended, such as git. */
  cpuMs: number;
}

export interface Bot {
  usage(): Usage;
  heapMb(): Promise<number>;
  stop(): Promise<void>;
}

export interface Rig extends Fakes {
  home: Home;
  /** Runs `mull start`, and resolves when it is ready. */
  start(env?: Record<string, string>): Promise<Bot>;
  /** Resolves with the milliseconds until a matching message arrives. */
  ask(person: number, text: string, match?: string | RegExp): Promise<number>;
  put(person: number, path: string, content: string | Buffer): void;
  /** Drops what the fakes have recorded, which would otherwise grow for as long as they run. */
  forget(): void;
}

export function call(name: string, args: object): Reply {
  return { calls: [{ name, args }] };
}

function usageOf(pid: number): Usage {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const megabytes = (field: string): number =>
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)![1]) / 1024;
  const ticks = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]!.split(" ").slice(11, 15);
  return {
    residentMb: megabytes("VmRSS"),
    peakMb: megabytes("VmHWM"),
    handles: readdirSync(`/proc/${pid}/fd`).length,
    cpuMs: TICK_MS * ticks.reduce((sum, count) => sum + Number(count), 0),
  };
}

async function launch(command: string, env: Record<string, string>): Promise<Bot> {
  const probe = new URL("probe.mjs", import.meta.url).href;
  const child = spawn(process.execPath, ["--import", probe, command, "start"], {
    env: { PATH: process.env.PATH, MULL_PORT: "0", MULL_LOG_LEVEL: "warn", ...env },
    stdio: ["ignore", "pipe", "inherit", "ipc"],
  });
  const kill = (): boolean => child.kill("SIGKILL");
  process.prependListener("exit", kill);
  const closed = once(child, "exit").then(([code, signal]) => {
    process.off("exit", kill);
    if (!child.killed) throw new Error(`mull start ended by itself (${signal ?? code}).`);
  });
  const lines = createInterface({ input: child.stdout! });
  await new Promise<void>((ready) => lines.on("line", (line) => line.includes("Mull is running") && ready()));
  return {
    usage: () => usageOf(child.pid!),
    async heapMb() {
      child.send("heap");
      return (await once(child, "message"))[0] / MB;
    },
    stop() {
      child.kill("SIGTERM");
      return closed;
    },
  };
}

/** Builds Mull into a folder that is removed on exit. Homes go there too, since /tmp may be in memory. */
export function build(): string {
  if (process.platform !== "linux") throw new Error("The load tests read /proc, so they need Linux.");
  mkdirSync(join(packageRoot, ".builds"), { recursive: true });
  const folder = mkdtempSync(join(packageRoot, ".builds", "load-"));
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  execFileSync(process.execPath, [join(packageRoot, "scripts", "build.mjs"), folder], { stdio: "inherit" });
  return folder;
}

/** An empty home between a fake Telegram and a fake model. */
export function withRig<Result>(folder: string, use: (rig: Rig) => Promise<Result>): Promise<Result> {
  return withFakes(async (fakes) => {
    const { telegram, model } = fakes;
    const home = homeAt(mkdtempSync(join(folder, "home-")));
    let bot: Bot | undefined;
    try {
      return await use({
        ...fakes,
        home,
        async start(env) {
          bot = await launch(join(folder, "mull.js"), { ...fakes.env, MULL_HOME: home.root, ...env });
          return bot;
        },
        ask: (person, text, match = ANSWER) =>
          milliseconds(async () => {
            const id = telegram.say(person, text);
            await telegram.next(person, match, PATIENCE_MS);
            telegram.remove(id);
          }),
        put(person, path, content) {
          const file = join(home.spaces, `telegram-${person}`, path);
          mkdirSync(dirname(file), { recursive: true });
          writeFileSync(file, content);
        },
        forget() {
          for (const { id } of telegram.sent.splice(0)) telegram.remove(id);
          telegram.calls.length = 0;
          model.requests.length = 0;
        },
      });
    } finally {
      await bot?.stop();
    }
  });
}

export function percentile(values: number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1]!;
}

/** Prints a row of a Markdown table, which ends with the machine's load average. */
export function printRow(...cells: (string | number)[]): void {
  const shown = [...cells, loadavg()[0]!].map((cell) =>
    typeof cell === "number" ? cell.toLocaleString("en", { maximumFractionDigits: cell < 20 ? 1 : 0 }) : cell,
  );
  console.log(`| ${shown.join(" | ")} |`);
}

export function printHeader(...names: string[]): void {
  console.log(`\n| ${names.join(" | ")} | Load average |\n|${"---|".repeat(names.length + 1)}`);
}

/** Prints whether a target is met, and fails the command if it is not. */
export function judge(target: string, isMet: boolean): void {
  console.log(`- ${isMet ? "met" : "missed"}: ${target}`);
  if (!isMet) process.exitCode = 1;
}
