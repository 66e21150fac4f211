import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { ANA, append, BEN, conclude, skillFile, steps } from "../support/bot.ts";
import { startApi } from "./support.ts";

const SPACE = `/api/spaces/telegram-${ANA}`;

test("a lesson shows its diff, quote, trace and cost, and is undone and restored", async () => {
  const { bot, operator } = await startApi();
  await bot.teach("I only drink green tea", append("MEMORY.md", "- Drinks green tea\n"));
  const [{ id, run }] = (await operator.get("/api/changes")).items;
  const change = await operator.get(`${SPACE}/changes/${id}`);
  expect(change).toMatchObject({
    evidence: ["I only drink green tea"],
    diff: expect.stringContaining("+- Drinks green tea"),
  });
  expect(change.tokens).toBeGreaterThan(0);
  expect(await operator.get(`${SPACE}/runs/${run}`)).toMatchObject({ purpose: "review" });
  expect((await operator.get(`${SPACE}/runs/${run}`)).steps[0].calls[0].name).toBe("edit");

  expect(await operator.post(`${SPACE}/changes/${id}/undo`)).toMatchObject({ isDone: true });
  await bot.telegram.next(ANA, "Undone #1");
  expect(bot.files()["MEMORY.md"]).toBeUndefined();
  const today = (await operator.get("/api/usage?days=2")).items[1];
  expect(today).toMatchObject({ kept: 0, undone: 1, background: change.tokens });
  expect((await operator.get(`${SPACE}/usage?days=1`)).items).toEqual([today]);

  await operator.post(`${SPACE}/changes/${id}/redo`);
  expect(bot.read("MEMORY.md")).toBe("- Drinks green tea\n");
});

test("an undo that a later edit is in the way of changes nothing until it is forced", async () => {
  const { bot, operator } = await startApi();
  await bot.teach("I only drink green tea", append("MEMORY.md", "- Drinks green tea\n"));
  const [{ id }] = (await operator.get(`${SPACE}/changes`)).items;
  bot.put("MEMORY.md", "- Drinks green tea daily\n");
  expect(await operator.post(`${SPACE}/changes/${id}/undo`)).toMatchObject({ isDone: false, canForce: true });
  expect(await operator.post(`${SPACE}/changes/${id}/undo`, { force: true })).toMatchObject({ isDone: true });
});

test("proposals are kept and discarded", async () => {
  const { bot, operator } = await startApi({ MULL_EVOLUTION: "propose" });
  for (const [fact, choice] of [
    ["I live in Porto", "keep"],
    ["My bicycle is red", "discard"],
  ] as const) {
    bot.review = steps(append("MEMORY.md", `- ${fact}\n`), conclude(fact, fact));
    await bot.ask(fact, "ok");
    await bot.ask("/review", "Proposed");
    const [{ id }] = (await operator.get("/api/proposals")).items;
    expect((await operator.get(`${SPACE}/proposals/${id}`)).diff).toContain(`+- ${fact}`);
    await operator.post(`${SPACE}/proposals/${id}/${choice}`);
  }
  expect(bot.read("MEMORY.md")).toBe("- I live in Porto\n");
  expect((await operator.get(`${SPACE}/proposals`)).items).toEqual([]);
});

test("files are written with a conflict check, found, and never served as a page", async () => {
  const { bot, operator } = await startApi({ MULL_MAX_ATTACHMENT_MB: "1" });
  await bot.ask("hello", "ok");
  const write = (text: string, version: string | null) =>
    operator.status("PUT", `${SPACE}/file`, { path: "MEMORY.md", text, version });
  expect([await write("- one\n", null), await write("- two\n", null)]).toEqual([200, 409]);
  const { version } = await operator.get(`${SPACE}/file?path=MEMORY.md`);
  expect([await write("- two\n", version), await write("- three\n", version)]).toEqual([200, 409]);
  expect(bot.read("MEMORY.md")).toBe("- two\n");
  expect(
    await operator.status("PUT", `${SPACE}/file`, {
      path: "shared/knowledge/a.md",
      text: "x",
      version: null,
    }),
  ).toBe(400);

  const upload = `${SPACE}/uploads?to=knowledge&name=`;
  await operator.post(`${upload}boiler.md`, Buffer.from("The boiler code is 4711."));
  expect(await operator.status("POST", `${upload}boiler.md`, Buffer.from("other"))).toBe(409);
  expect(await operator.status("POST", `${upload}big.md`, Buffer.alloc(2 ** 20 + 1))).toBe(413);
  expect((await operator.get(`${SPACE}/knowledge`)).items).toContainEqual(
    expect.objectContaining({ path: "knowledge/boiler.md" }),
  );
  expect((await operator.get(`${SPACE}/search?q=boiler`)).items[0].path).toBe("knowledge/boiler.md");
  const { change } = await operator.json("DELETE", `${SPACE}/file?path=knowledge/boiler.md`);
  await operator.post(`${SPACE}/changes/${change.id}/undo`);
  expect(bot.read("knowledge/boiler.md")).toContain("4711");

  await operator.post(`${SPACE}/uploads?name=page.html`, Buffer.from("<script>1</script>"));
  expect((await operator.get(`${SPACE}/files?path=files`)).items).toMatchObject([
    { path: "files/page.html", size: 18 },
  ]);
  const { headers } = await operator.send("GET", `${SPACE}/download?path=files/page.html`);
  expect(Object.fromEntries(headers)).toMatchObject({
    "content-type": "application/octet-stream",
    "content-disposition": expect.stringMatching(/^attachment/),
    "x-content-type-options": "nosniff",
  });
});

test("a zip installs a skill, and a schedule is made, paused and deleted", async () => {
  const { bot, operator } = await startApi();
  await bot.ask("hello", "ok");
  const zip = (body: string) => zipSync({ "brew/SKILL.md": Buffer.from(skillFile("brew", body)) });
  expect(await operator.post(`${SPACE}/skills`, zip("Boil."))).toMatchObject({
    skills: [{ name: "brew", status: "ready" }],
  });
  expect(await operator.status("POST", `${SPACE}/skills`, zip("Steep."))).toBe(409);
  await operator.post(`${SPACE}/skills?replace=true`, zip("Steep."));
  expect(bot.read("skills/brew/SKILL.md")).toContain("Steep.");
  expect(await operator.status("POST", `${SPACE}/skills`, Buffer.from("no zip"))).toBe(400);
  expect((await operator.get(`${SPACE}/skills`)).items.map(({ name }: any) => name)).toContain("brew");

  const { id } = await operator.post(`${SPACE}/schedules`, { text: "Stretch", every: "2 hours" });
  expect(await operator.json("PATCH", `${SPACE}/schedules/${id}`, { state: "paused" })).toMatchObject({
    nextAt: null,
    channel: "telegram",
  });
  expect(await operator.get(`${SPACE}/schedules/${id}/runs`)).toEqual({ items: [], next: null });
  await operator.json("DELETE", `${SPACE}/schedules/${id}`);
  expect((await operator.get(`${SPACE}/schedules`)).items).toEqual([]);
});

test("lists page without gaps, and the operator's views hold no secret and no person", async () => {
  const { bot, client, operator } = await startApi();
  for (const text of ["one", "two", "three"]) await bot.ask(text, "ok");
  await bot.ask("hello", "ok", BEN);
  const all = async (path: string) => {
    const items: any[] = [];
    for (let cursor: string | null = ""; cursor !== null; ) {
      const page = await operator.get(`${path}?limit=1&cursor=${cursor}`);
      items.push(...page.items);
      cursor = page.next;
    }
    return items;
  };
  expect((await all("/api/spaces")).map(({ id }) => id)).toEqual([`telegram-${ANA}`, `telegram-${BEN}`]);
  expect((await operator.get(`/api/spaces?q=${BEN}`)).items).toHaveLength(1);
  const [{ id }] = await all(`${SPACE}/conversations`);
  expect((await all(`${SPACE}/conversations/${id}/messages`)).map(({ text }) => text)).toEqual([
    "ok",
    "three",
    "ok",
    "two",
    "ok",
    "one",
  ]);
  expect(await all(`${SPACE}/runs`)).toHaveLength(3);
  expect(await operator.status("GET", "/api/spaces?cursor=nonsense")).toBe(400);

  expect(await client().get("/healthz")).toEqual({
    ok: true,
    channels: { telegram: { ok: true }, web: { ok: true } },
  });
  const metrics = await (await operator.send("GET", "/metrics")).text();
  expect(metrics).toMatch(/^mull_tokens_total\{purpose="chat",kind="input"\} [1-9]/m);
  expect(metrics).not.toMatch(/telegram[-:]/);
  const changed = await operator.json("PATCH", "/api/settings", { changes: { MULL_IDLE_SECONDS: "77" } });
  expect(changed.items).toContainEqual(expect.objectContaining({ name: "MULL_IDLE_SECONDS", value: "77" }));
  expect(await operator.status("PATCH", "/api/settings", { changes: { MULL_IDLE_SECONDS: "soon" } })).toBe(
    400,
  );
  const logs = await operator.get("/api/logs");
  expect(logs.items.length).toBeGreaterThan(0);
  for (const secret of [bot.env.OPENAI_API_KEY, bot.telegram.token])
    expect(JSON.stringify([changed, logs, await operator.get("/api/mcp")])).not.toContain(secret);
});
