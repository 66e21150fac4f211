import { existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import type { RunScope } from "../../src/agent/tool.ts";
import { DAY } from "../../src/base/time.ts";
import { identifyPerson } from "../../src/chat/accounts.ts";
import { conversationAt, touchConversation } from "../../src/chat/conversations.ts";
import { addMessage, type Entry } from "../../src/chat/messages.ts";
import { getAnswer, searchAnswer } from "../../src/memory/search/answers.ts";
import { chunksOf } from "../../src/memory/search/chunks.ts";
import { dropIndex, indexFolder } from "../../src/memory/search/location.ts";
import { Searcher } from "../../src/memory/search/searcher.ts";
import { docx, pdf } from "../documents/samples.ts";
import { putFile, snapshot } from "../support/bot.ts";
import { openCore } from "../support/core.ts";
import { startFakeModel } from "../support/fakes/model.ts";
import { newHome } from "../support/mull.ts";

async function open(env: Record<string, string> = {}, home = newHome()) {
  const core = await openCore(env, home);
  const searcher = new Searcher(core);
  onTestFinished(() => searcher.close());
  let clock = Date.UTC(2020, 0);
  const hits = async (query: string, space = "a") =>
    (await searcher.search(space, query, { limit: 10 })).hits;
  return {
    ...core,
    searcher,
    hits,
    find: async (query: string, space = "a") => (await hits(query, space)).map(({ text }) => text),
    put: (path: string, content: string | Buffer) => putFile(join(home.spaces, "a", path), content),
    /** Unless a time is given, each message is a sitting of its own. */
    say(
      text: string,
      { space = "a", at = 0, ...more }: Partial<Entry> & { space?: string; at?: number } = {},
    ) {
      clock += DAY;
      const entry = { role: "user", author: "telegram:1", text, ...more } as Entry;
      return addMessage(core.store.db, { id: `chat-${space}`, space }, entry, null, at || clock);
    },
  };
}

describe("words", () => {
  test.each([
    ["She was running late", "runs"],
    ["We bought a kayak", "buying"],
    ["Le café de Zoë", "CAFE"],
    ["Die Straße in Łódź", "lodz"],
    ["我的猫叫小白", "猫"],
    ["東京タワーに行きました", "タワー"],
    ["ฉันชอบกินข้าวผัด", "ข้าว"],
    ["고양이를 좋아해요", "고양이"],
    ["मुझे किताबें पसंद हैं", "पसंद"],
    ["Я купила собаку", "собака"],
    ["用iPhone拍的", "iphone"],
    ["To be or not to be", "to be"],
  ])("%s is found by %s", async (text, query) => {
    const { say, find } = await open();
    await say("Something else entirely");
    await say(text);
    expect(await find(query)).toEqual([text]);
  });

  test("any text is a query", async () => {
    const { say, find } = await open();
    await say("The boiler code is 4471");
    for (const query of [
      '"boiler',
      "boiler AND (",
      "terms:boiler*",
      "\0boiler\ud800",
      `${"x y ".repeat(1e6)} boiler`,
    ])
      expect(await find(query)).toHaveLength(1);
    await fc.assert(
      fc.property(fc.string({ unit: "binary" }), async (text) => (await find(`boiler ${text}`)).length === 1),
      { seed: 1 },
    );
    expect(await find("")).toEqual([]);
  });

  test("chunks lose nothing but white space, and split no character", async () => {
    const texts = fc.array(fc.constantFrom("word ", "\n\n", "\n# ", "😀".repeat(301), "x"), {
      size: "large",
    });
    await fc.assert(
      fc.property(texts, (parts) => {
        const chunks = [...chunksOf(parts.join(""))];
        expect(chunks.join("").replace(/\s/g, "")).toBe(parts.join("").replace(/\s/g, ""));
        expect(chunks.filter((chunk) => chunk.length > 800 || /\p{Cs}/u.test(chunk))).toEqual([]);
      }),
      { seed: 1, numRuns: 30 },
    );
  });
});

describe("ranking", () => {
  test("naming something counts, and addressing a member does not", async () => {
    const { say, find } = await open();
    await say("The trip was to Lisbon", { speaker: "Benjamin" });
    await say("The trip was fun, Ben", { speaker: "Ana" });
    await say("The trip was so long", { speaker: "Ana" });
    expect(await find("trip")).toEqual([
      "The trip was to Lisbon",
      "The trip was so long",
      "The trip was fun, Ben",
    ]);
  });

  test("an answer is found by the words of its question", async () => {
    const { say, find } = await open();
    await say("What is your dentist called?", { at: 1000, speaker: "Ben" });
    await say("Okafor, on Mill Lane.", { at: 2000, speaker: "Ana" });
    expect((await find("Ana's dentist"))[0]).toBe("Okafor, on Mill Lane.");
  });

  test("a date in the query finds what was said then, or about then", async () => {
    const { say, find } = await open();
    await say("We ate ramen yesterday", { at: Date.UTC(2024, 4, 1, 12) });
    await say("We ate tapas yesterday", { at: Date.UTC(2024, 7, 9, 12) });
    for (const when of ["on 30 April 2024", "in April, 2024", "2024-04-30"])
      expect((await find(`what did we eat ${when}`))[0]).toContain("ramen");
  });

  test("an old message is found by two words that many newer ones have apart", async () => {
    const { store, find } = await open();
    const texts = ["red boat", ...Array.from({ length: 5000 }, (_, n) => (n % 2 ? "red door" : "blue boat"))];
    const row = { space: "a", conversation: "c", role: "user", details: "{}" } as const;
    await store.db
      .insertInto("messages")
      .values(texts.map((text, n) => ({ ...row, text, at: n * DAY })))
      .execute();
    expect((await find("red boat"))[0]).toBe("red boat");
  });
});

describe("sources", () => {
  test("files are followed as they change", async () => {
    const { put, hits, find, home } = await open();
    put("memory/2025-03-04.md", "\ufeff- The wifi password is tulip\r\n");
    put("knowledge/manual.html", "<h1>Oven</h1><p>Preheat for ten minutes.</p>");
    put("knowledge/broken.pdf", "not a PDF");
    put("files/scratch.md", "wifi");
    expect(await hits("wifi")).toMatchObject([
      { source: "memory/2025-03-04.md", at: Date.UTC(2025, 2, 4, 12), isOutside: false },
    ]);
    expect(await hits("preheating")).toMatchObject([{ source: "knowledge/manual.html", isOutside: true }]);
    put("memory/2025-03-04.md", "- The wifi password is daisy\n");
    expect(await find("wifi")).toEqual(["- The wifi password is daisy"]);
    rmSync(join(home.spaces, "a", "memory"), { recursive: true });
    expect(await find("wifi")).toEqual([]);
  });

  test("PDF and Word files are read", async () => {
    const { put, hits } = await open();
    put("knowledge/Lease.PDF", pdf(["The deposit is 900 euros."]));
    put("knowledge/old/letter.docx", docx("Please return my deposit."));
    const sources = (await hits("deposit")).map(({ source }) => source);
    expect(sources.sort()).toEqual(["knowledge/Lease.PDF", "knowledge/old/letter.docx"]);
  });

  test("spaces share the workspace's knowledge and nothing else", async () => {
    const { say, find, home, put } = await open();
    await say("My holiday is in Crete", { space: "b" });
    await say("Learned #1: holiday", { role: "notice" });
    await say("holiday.txt", { role: "tool" });
    putFile(join(home.spaces, "b", "MEMORY.md"), "holiday savings");
    put("knowledge/other.md", "nothing");
    symlinkSync(join(home.spaces, "b", "MEMORY.md"), join(home.spaces, "a", "knowledge", "link.md"));
    putFile(join(home.workspace, "knowledge", "policy.txt"), "Everyone has 30 days of holiday.");
    expect(await find("holiday")).toEqual(["Everyone has 30 days of holiday."]);
    expect(await find("holiday", "b")).toHaveLength(3);
  });

  test("a message that was rewritten or has left is never returned", async () => {
    const { say, find, store } = await open();
    const [first, second] = [await say("My pin is 1234"), await say("The other pin is 9999")];
    expect(await find("pin")).toHaveLength(2);
    await store.db
      .updateTable("messages")
      .set({ text: "My pin is gone" })
      .where("id", "=", first.id)
      .execute();
    await store.db.updateTable("messages").set({ space: "b" }).where("id", "=", second.id).execute();
    expect(await find("pin")).toEqual(["My pin is gone"]);
  });
});

describe("the index", () => {
  test("takes in a message that was committed after a later one, once", async () => {
    const home = newHome();
    const { say, find, store } = await open({}, home);
    const { id } = await say("A slow kettle");
    await say("A quick kettle");
    const row = await store.db
      .deleteFrom("messages")
      .where("id", "=", id)
      .returningAll()
      .executeTakeFirstOrThrow();
    expect(await find("kettle")).toEqual(["A quick kettle"]);
    await store.db.insertInto("messages").values(row).execute();
    expect((await find("kettle")).sort()).toEqual(["A quick kettle", "A slow kettle"]);
    const index = new Database(join(indexFolder(home, "a"), "index.db"));
    expect(index.prepare("select count(*) from entries").pluck().get()).toBe(2);
    index.close();
  });

  test("is rebuilt when deleted, damaged or of another layout", async () => {
    const { say, find, home, searcher } = await open();
    await say("The key is under the mat");
    await find("key");
    rmSync(home.cache, { recursive: true });
    expect(await find("key")).toHaveLength(1);
    searcher.close();
    const file = join(indexFolder(home, "a"), "index.db");
    for (const spoil of [
      () => writeFileSync(file, "rubbish".repeat(1000)),
      () => new Database(file).exec("pragma user_version = 999").close(),
      () => new Database(file).exec("drop table entries").close(),
    ]) {
      spoil();
      const again = await open({}, home);
      expect(await again.find("key")).toHaveLength(1);
      again.searcher.close();
    }
  });

  test("leaves no byte of a forgotten message once dropped", async () => {
    const { say, find, home, store } = await open();
    await say("zanzibar");
    await find("zanzibar");
    await store.db.deleteFrom("messages").execute();
    dropIndex(home, "a");
    expect(existsSync(indexFolder(home, "a"))).toBe(false);
    expect(await find("zanzibar")).toEqual([]);
    expect(Object.values(snapshot(home.cache)).join()).not.toContain("zanzibar");
  });

  test("takes a backlog in the background, once, with two at work on it", async () => {
    const first = await open();
    const second = await open({}, first.home);
    first.put("knowledge/log.txt", `${"A line of the log.\n".repeat(20_000)}The needle.`);
    expect(await first.searcher.search("a", "needle", { limit: 5, patienceMs: 0 })).toEqual({
      hits: [],
      isComplete: false,
    });
    for (const found of await Promise.all([second.find("needle"), first.find("needle")]))
      expect(found.filter((text) => text.includes("needle"))).toHaveLength(1);
  });
});

test("embeddings add meaning, and survive an outage and a change of model", async () => {
  const model = await startFakeModel();
  onTestFinished(() => model.close());
  const home = newHome();
  const withModel = (name: string) =>
    open({ MULL_EMBEDDING_MODEL: name, MULL_EMBEDDING_BASE_URL: model.url }, home);
  const down = await withModel("one");
  await down.say("The puppy is called Rex");
  await down.say("Taxes are due soon");
  expect(await down.find("puppy")).toEqual(["The puppy is called Rex"]);

  model.embed = (text) => (/puppy|hound/.test(text) ? [1, -1, 0] : [-1, 1, 0]);
  expect(await (await withModel("one")).find("hound")).toEqual(["The puppy is called Rex"]);
  expect(model.embeddings[0]?.encoding_format).toBe("float");
  model.embed = (text) => (/Taxes|levy/.test(text) ? [1, 0, 0, 0] : [0, 1, 0, 0]);
  expect(await (await withModel("two")).find("levy")).toEqual(["Taxes are due soon"]);
});

test("a trial cannot find or open the chat that it is judged on", async () => {
  const { store, searcher } = await open();
  const person = await identifyPerson(store.db, "telegram", { id: "1", name: "Ana" });
  const chat = conversationAt("telegram", { chat: "1" }, person);
  await touchConversation(store.db, chat);
  const { id } = await addMessage(store.db, chat, {
    role: "user",
    author: person.id,
    text: "Blockers first",
  });
  const scope = (kind: string) => ({ id: "run", kind, space: chat.space, conversation: chat.id }) as RunScope;
  expect((await searchAnswer(searcher, scope("review"), "blockers")).content).toContain("Blockers first");
  expect((await searchAnswer(searcher, scope("trial"), "blockers")).content).toContain("Nothing found");
  await expect(getAnswer(searcher, scope("trial"), `m${id}`)).rejects.toThrow("There is no");
});
