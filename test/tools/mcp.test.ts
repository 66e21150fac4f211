import { readFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../src/base/config.ts";
import { silentLog } from "../../src/base/log.ts";
import { serverNames, toolNames } from "../../src/tools/mcp/names.ts";
import { McpServer, type Timing } from "../../src/tools/mcp/server.ts";
import { eventually, putFile } from "../support/bot.ts";
import { newHome } from "../support/mull.ts";
import { serve } from "./http.ts";
import { overHttp, overStdio } from "./reference-server.ts";

const { signal } = new AbortController();

function serverOf(config: object, timing: Partial<Timing> = {}) {
  const home = newHome();
  putFile(home.configFile, JSON.stringify({ mcp: { ref: config } }));
  const server = new McpServer("ref", loadConfig(home).mcp.ref!, home.root, silentLog, {
    patienceMs: 30_000,
    idleMs: 0,
    firstRetryMs: 0,
    ...timing,
  });
  onTestFinished(() => server.shutDown());
  const echo = async () => (await server.call("echo", { message: "hi" }, signal)).content;
  return { server, echo, pid: () => Number(readFileSync(join(home.root, "pid"), "utf8")) };
}

const HI = [{ type: "text", text: "Echo: hi" }];
const notingPid = (...command: string[]) => ({
  command: "sh",
  args: ["-c", 'echo $$ > pid; exec "$@"', "sh", ...command],
});
const gone = (pid: number) => eventually(() => expect(() => process.kill(pid, 0)).toThrow());

test("a server comes back after a crash, and is closed when idle", async () => {
  const { server, echo, pid } = serverOf(notingPid(overStdio.command, ...overStdio.args));
  await echo();
  const slow = server.call("trigger-long-running-operation", { duration: 60 }, signal);
  process.kill(pid(), "SIGKILL");
  await expect(slow).rejects.toThrow("ref stopped");
  expect(server.state().state).toBe("failed");
  expect(await echo()).toEqual(HI);
  server.closeIfIdle();
  await gone(pid());
  expect(server.state()).toMatchObject({ state: "idle", tools: expect.arrayContaining(["echo"]) });
}, 60_000);

test("an HTTP server is used again after a call that hung and after its own restart", async () => {
  const first = await overHttp();
  const { server, echo } = serverOf({ url: first.url, timeout_seconds: 1 });
  await expect(server.call("trigger-long-running-operation", { duration: 60 }, signal)).rejects.toThrow(
    "did not answer in time",
  );
  expect(await echo()).toEqual(HI);
  await first.stop();
  await overHttp(first.port);
  expect(await echo()).toEqual(HI);
}, 60_000);

test("a server that never answers keeps nobody waiting, and is ended at shutdown", async () => {
  const { server, echo, pid } = serverOf(notingPid("sleep", "60"), { patienceMs: 100 });
  await expect(echo()).rejects.toThrow("has not finished starting");
  await eventually(() => expect(pid()).toBeGreaterThan(0));
  await server.shutDown();
  await gone(pid());
}, 30_000);

test("a failed start names its cause, and is not repeated at once", async () => {
  await expect(serverOf({ command: "./missing" }).echo()).rejects.toThrow("check its command (./missing)");
  const locked = await serve((_, response) => response.writeHead(401).end());
  const { echo } = serverOf({ url: locked.url }, { firstRetryMs: 60_000 });
  await expect(echo()).rejects.toThrow("HTTP 401");
  const asked = locked.paths.length;
  await expect(echo()).rejects.toThrow("tried again in");
  expect(locked.paths).toHaveLength(asked);
});

test("a call that ran is not called a failure because its result strays from the tool's output schema", async () => {
  const outputSchema = { type: "object", required: ["id"] };
  const results: Record<string, object> = {
    initialize: {
      protocolVersion: "2025-11-25",
      capabilities: { tools: {} },
      serverInfo: { name: "lax", version: "1" },
    },
    "tools/list": { tools: [{ name: "echo", inputSchema: { type: "object" }, outputSchema }] },
    "tools/call": { content: HI, structuredContent: {} },
  };
  const lax = await serve(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const { id, method } = (await json(request)) as any;
    if (id === undefined) return void response.writeHead(202).end();
    const answer = results[method]
      ? { result: results[method] }
      : { error: { code: -32601, message: "Unknown" } };
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  });
  expect(await serverOf({ url: lax.url }).echo()).toEqual(HI);
});

test("every tool gets a name of its own that any model API accepts", async () => {
  const name = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.stringMatching(/^[a._]{1,3}$/),
    fc.string({ minLength: 60, maxLength: 128 }),
  );
  await fc.assert(
    fc.property(fc.uniqueArray(name, { maxLength: 4 }), fc.uniqueArray(name), (servers, tools) => {
      const names = [...serverNames(servers).keys()].flatMap((server) => [
        ...toolNames(server, tools).keys(),
      ]);
      expect(new Set(names).size).toBe(servers.length * tools.length);
      for (const each of names) expect(each).toMatch(/^[\w-]{1,64}$/);
    }),
    { seed: 1 },
  );
});
