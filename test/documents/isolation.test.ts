import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { packageRoot } from "../../src/base/package.ts";
import { askConfined } from "../../src/documents/confined.ts";
import { eventually } from "../support/bot.ts";
import { newFolder, spawnScript } from "../support/mull.ts";

const ROOMY = { ms: 60_000, megabytes: 512 };

function scriptOf(text: string) {
  const file = join(newFolder(), "script.mjs");
  writeFileSync(file, text);
  return pathToFileURL(file);
}

/** Stands in for a parser, and answers with what its body returns, or with the code of what it throws. */
function parser(body: string) {
  return scriptOf(`
    const node = (name) => process.getBuiltinModule(name);
    const run = async (given) => { ${body} };
    process.on("message", async (given) => process.send(await run(given).catch((error) => error.code)));`);
}

test("a parser reads Mull's code, and no other file or setting", async () => {
  const secret = join(newFolder(), ".env");
  writeFileSync(secret, "KEY=secret");
  const reader = parser(`return node("fs").readFileSync(given, "utf8")`);
  expect(await askConfined(reader, join(packageRoot, "node_modules/unpdf/package.json"), ROOMY)).toContain(
    "unpdf",
  );
  for (const path of [secret, join(packageRoot, "README.md")])
    expect(await askConfined(reader, path, ROOMY)).toBe("ERR_ACCESS_DENIED");
  expect(await askConfined(parser("return Object.keys(process.env)"), "", ROOMY)).not.toContain("HOME");
});

test.each([
  ["write", `node("fs").writeFileSync(given, "")`],
  ["start a worker", `new (node("worker_threads").Worker)("", { eval: true })`],
  ["start a process", `node("child_process").execFileSync("touch", [given])`],
])("a parser cannot %s", async (_, body) => {
  const path = join(newFolder(), "made");
  expect(await askConfined(parser(`${body}; return "done"`), path, ROOMY)).toBe("ERR_ACCESS_DENIED");
  expect(existsSync(path)).toBe(false);
});

test("a parser cannot reach the network", async () => {
  const server = createServer((socket) => socket.end()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const caller = parser(
    `await node("events").once(node("net").connect(given, "127.0.0.1"), "connect"); return "done"`,
  );
  expect(await askConfined(caller, (server.address() as AddressInfo).port, ROOMY)).toBe("ERR_ACCESS_DENIED");
});

test("a parser that never yields, or never answers, is ended in time", async () => {
  for (const body of ["for (;;);", "await new Promise(() => {})"])
    expect(await askConfined(parser(body), "", { ...ROOMY, ms: 500 })).toBeUndefined();
});

test("buffers count as a parser's memory, even if it never yields", async () => {
  const hoarder = parser(`
    const held = Buffer.alloc(given * 2 ** 20, 1);
    for (const end = Date.now() + 1000; Date.now() < end; );
    return held.length / 2 ** 20`);
  expect(await askConfined(hoarder, 300, ROOMY)).toBe(300);
  expect(await askConfined(hoarder, 300, { ...ROOMY, megabytes: 150 })).toBeUndefined();
});

test.runIf(process.platform === "linux")("a busy parser ends even if Mull was killed", async () => {
  const confined = new URL("../../src/documents/confined.ts", import.meta.url);
  const spinner = parser(`process.send(process.pid, () => { for (;;); }); await new Promise(() => {})`);
  // Mull dies on the answer, before it can end the parser.
  const mull = spawnScript(
    scriptOf(`
      import { ChildProcess } from "node:child_process";
      import { askConfined } from "${confined}";
      ChildProcess.prototype.kill = function () { console.log(this.pid); process.kill(process.pid, "SIGKILL"); };
      await askConfined(new URL("${spinner}"), "", { ms: 1000, megabytes: 512 });`),
  );
  await mull.exited;
  const state = () => {
    try {
      return /State:\s*(\w)/.exec(readFileSync(`/proc/${Number(mull.stdout)}/status`, "utf8"))?.[1];
    } catch {
      return "Z";
    }
  };
  expect(Number(mull.stdout)).toBeGreaterThan(0);
  await eventually(() => expect(state()).toBe("Z"), 60_000);
});
