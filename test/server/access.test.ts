import { once } from "node:events";
import { get } from "node:http";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { routes } from "../../src/server/contract/index.ts";
import { ANA, BEN, startBot } from "../support/bot.ts";
import { runMull } from "../support/mull.ts";
import { startApi } from "./support.ts";

test("every route refuses no key, and another space's key", async () => {
  const { bot, client, operator, keyFor } = await startApi();
  await bot.ask("hello", "ok");
  await bot.ask("hello", "ok", BEN);
  const ben = await keyFor(`telegram-${BEN}`);
  const { paths } = await operator.get("/api/openapi.json");
  const open: string[] = [];
  let walked = 0;
  for (const [template, methods] of Object.entries<any>(paths)) {
    for (const name of Object.keys(methods)) {
      const method = name.toUpperCase();
      const path = template.replace("{space}", `telegram-${ANA}`).replace("{id}", "x");
      const body = method === "GET" ? undefined : { token: "wrong" };
      expect(await client().status(method, path, body), `${method} ${path}`).toBe(401);
      expect(await client({ authorization: "Bearer mull_wrong" }).status(method, path, body)).toBe(401);
      if ((await ben.status(method, path, body)) !== 403) open.push(`${method} ${path}`);
      walked++;
    }
  }
  expect(walked).toBe(Object.keys(routes).length);
  // These name no space, and concern the caller alone.
  expect(open.sort()).toEqual([
    "GET /api/chat/events",
    "GET /api/chat/messages",
    "GET /api/me",
    "GET /api/openapi.json",
    "POST /api/chat/buttons",
    "POST /api/chat/messages",
    "POST /api/chat/stop",
    "POST /api/login",
    "POST /api/logout",
  ]);
  expect(await ben.get("/api/me")).toMatchObject({
    space: `telegram-${BEN}`,
    isOperator: false,
    isOwner: false,
  });
  expect([await client().status("GET", "/metrics"), await ben.status("GET", "/metrics")]).toEqual([401, 403]);
});

test("an id from another space finds nothing in one's own", async () => {
  const { bot, operator, keyFor } = await startApi();
  await bot.ask("hello", "ok");
  await bot.ask("hello", "ok", BEN);
  const [ana, own] = [ANA, BEN].map((person) => `/api/spaces/telegram-${person}`);
  const { change } = await operator.json("PUT", `${ana}/file`, {
    path: "MEMORY.md",
    text: "- x\n",
    version: null,
  });
  const job = await operator.post(`${ana}/schedules`, { text: "tea", every: "2 hours" });
  const [run] = (await operator.get(`${ana}/runs`)).items;
  const ben = await keyFor(`telegram-${BEN}`);
  for (const path of [
    `changes/${change.id}`,
    `runs/${run.id}`,
    `schedules/${job.id}/runs`,
    `conversations/telegram:${ANA}/messages`,
  ])
    expect(await ben.status("GET", `${own}/${path}`), path).toBe(404);
  expect(await ben.status("POST", `${own}/changes/${change.id}/undo`, {})).toBe(404);
  expect(await ben.status("DELETE", `${own}/schedules/${job.id}`)).toBe(404);
  expect(await ben.status("GET", `${own}/file?path=../telegram-${ANA}/MEMORY.md`)).toBe(400);
  expect(await operator.status("GET", "/api/spaces/..%2F..%2F/files")).toBe(404);
});

test("a key is stored hashed, is held to its rate, and ends with its stream when revoked", async () => {
  const { bot, operator, keyFor } = await startApi({ MULL_MAX_API_CALLS_PER_MINUTE: "5" });
  await bot.ask("hello", "ok");
  const key = await keyFor(`telegram-${ANA}`);
  expect(
    JSON.stringify([bot.query("select * from credentials"), await operator.get("/api/keys")]),
  ).not.toContain(key.secret.slice(5));
  const stream = await key.follow();
  for (let call = 0; call < 4; call++) await key.get("/api/me");
  const refused = await key.send("GET", "/api/me");
  expect(refused.status).toBe(429);
  expect(Number(refused.headers.get("retry-after"))).toBeGreaterThan(0);

  const other = await keyFor(`telegram-${ANA}`);
  expect(await runMull(["keys", "revoke", key.id], { home: bot.home })).toMatchObject({ code: 0 });
  expect(await key.status("GET", "/api/me")).toBe(401);
  await other.post("/api/chat/messages", { text: "after the revocation" });
  await stream.ended;
  expect(JSON.stringify(stream.events())).not.toContain("after the revocation");
});

test("the operator's link logs in once, and other sites and large bodies are refused", async () => {
  const { bot, address, client, login } = await startApi();
  const { stdout } = await runMull(["console"], { home: bot.home });
  expect(stdout).toContain(`${address()}/#login=`);
  const page = await login(stdout);
  expect(page.cookie).toMatch(/HttpOnly.*SameSite=Strict/);
  expect(await page.get("/api/me")).toMatchObject({ isOperator: true, space: "terminal-local" });
  expect(await client().status("POST", "/api/login", { token: page.token })).toBe(401);

  expect(await page.status("POST", "/api/chat/stop", {}, { origin: "http://other.example" })).toBe(403);
  expect(await page.status("POST", "/api/chat/stop", {}, { origin: address() })).toBe(200);
  const [renamed] = await once(
    get(`${address()}/api/me`, { headers: { ...page.headers, host: "other.example" } }),
    "response",
  );
  expect(renamed.resume().statusCode).toBe(403);
  expect(await client().status("POST", "/api/login", { token: "x".repeat(2000) })).toBe(413);
  expect((await page.send("GET", "/")).headers.get("content-security-policy")).toContain(
    "default-src 'none'",
  );

  await page.post("/api/logout");
  expect(await page.status("GET", "/api/me")).toBe(401);
});

test("a paired person's login opens their space alone, and ends with their access", async () => {
  const { bot, operator, login } = await startApi({ MULL_ACCESS: undefined });
  await bot.ask("hello", "/pair", BEN);
  const [{ code }] = (await operator.get("/api/pairing")).items;
  await operator.post(`/api/pairing/${code}/approve`);
  const ben = await login((await bot.ask("/console", "#login=", BEN)).text);
  expect(await ben.get("/api/me")).toMatchObject({ space: `telegram-${BEN}`, isOwner: false });
  expect((await operator.get("/api/people")).items).toMatchObject([
    { account: `telegram:${BEN}`, role: "member" },
  ]);
  await operator.post(`/api/people/telegram:${BEN}/revoke`);
  expect(await ben.status("GET", "/api/me")).toBe(401);
  await bot.ask("hello again", "This assistant is private", BEN);

  const ana = await login((await bot.ask("/console", "#login=")).text);
  expect(await ana.get("/api/me")).toMatchObject({ isOwner: true, isOperator: false });
  expect(await ana.status("GET", "/api/settings")).toBe(403);
  bot.query(`update accounts set space = 'elsewhere' where id = 'telegram:${ANA}'`);
  expect(await ana.status("GET", "/api/me")).toBe(401);
});

test("a port in use is explained, and the chats go on", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  await once(taken, "listening");
  onTestFinished(() => void taken.close());
  const bot = await startBot({ MULL_PORT: String((taken.address() as any).port) });
  expect(bot.mull.stdout).toMatch(/is in use. Set MULL_PORT/);
  await bot.ask("hello", "ok");
  expect(await runMull(["console"], { home: bot.home })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not running"),
  });
});
