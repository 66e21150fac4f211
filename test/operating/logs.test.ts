import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { appendToLog, logFile, readLog } from "../../src/operating/logs.ts";
import { append, startBot, steps } from "../support/bot.ts";
import { newHome, spawnMull } from "../support/mull.ts";

const line = (time: number, more = {}) =>
  `${JSON.stringify({ level: 30, time, msg: `é ${time}.`, ...more })}\n`;

function homeWithLogs() {
  const home = newHome();
  mkdirSync(home.logs);
  return home;
}

test("the log is read from its end, across a rotation and past a cut line", async () => {
  const home = homeWithLogs();
  const times = Array.from({ length: 5000 }, (_, index) => index);
  writeFileSync(`${logFile(home)}.1`, times.map((time) => line(time)).join(""));
  writeFileSync(logFile(home), `{"level":3\n${line(5000, { level: 40, run: "r1" })}`);
  const read = async (options: Parameters<typeof readLog>[1]) =>
    (await readLog(home, options)).map(({ time }) => time);
  expect(await read({ limit: 2 })).toEqual([4999, 5000]);
  expect(await read({ limit: 9999 })).toEqual([...times, 5000]);
  expect(await read({ limit: 9, level: "warn" })).toEqual([5000]);
  expect(await read({ limit: 9, run: "r1" })).toEqual([5000]);
});

test("writers that find the log full at once rotate it once", async () => {
  const home = homeWithLogs();
  writeFileSync(logFile(home), line(0).repeat(40));
  for (const time of [1, 2, 3]) appendToLog(home, line(time), 1000);
  await setImmediate();
  appendToLog(home, line(4), 1000);
  expect(statSync(`${logFile(home)}.1`).size).toBe(43 * Buffer.byteLength(line(0)));
  expect(readFileSync(logFile(home), "utf8")).toBe(line(4));
});

test("mull logs --follow prints each line once through a rotation", async () => {
  const home = homeWithLogs();
  writeFileSync(logFile(home), line(1));
  const mull = spawnMull(["logs", "--follow", "--json"], { home });
  await mull.printed("é 1.");
  writeFileSync(logFile(home), line(2), { flag: "a" });
  renameSync(logFile(home), `${logFile(home)}.1`);
  writeFileSync(logFile(home), line(3));
  await mull.printed("é 3.");
  expect(mull.stdout).toBe(line(1) + line(2) + line(3));
});

test("a collector gets spans for the run, the model and the tool, and no text", async () => {
  const received: string[] = [];
  const collector = createServer(async (request, response) => {
    received.push(`${request.url} ${await buffer(request)}`);
    response.end();
  });
  await new Promise<void>((resolve) => collector.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void collector.close());
  const { port } = collector.address() as AddressInfo;
  const bot = await startBot({ OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}` });
  bot.chat = steps(append("MEMORY.md", "- private note\n"), "private answer");
  await bot.ask("private question", "private answer");
  await bot.mull.stop();
  for (const text of [
    "/v1/traces",
    "invoke_agent chat",
    "chat fake-model",
    "execute_tool edit",
    "gen_ai.usage.input_tokens",
  ])
    expect(received.join()).toContain(text);
  expect(received.join()).not.toContain("private");
});
