import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { newId } from "../../src/base/id.ts";
import type { Change } from "../../src/changes/changes.ts";
import { linesOf } from "../../src/changes/lines.ts";
import { changeOf } from "../../src/changes/outcome.ts";
import { addProposal, findProposals } from "../../src/changes/proposals.ts";
import { touchConversation } from "../../src/chat/conversations.ts";
import { addMessage, messagesInContext } from "../../src/chat/messages.ts";
import { Contents } from "../../src/privacy/contents.ts";
import { Phrase } from "../../src/privacy/phrase.ts";
import { scrubSpace } from "../../src/privacy/places.ts";
import { RULES, redactColumn } from "../../src/privacy/rules.ts";
import { literal } from "../../src/text/strings.ts";
import { textFile } from "../../src/workspace/file.ts";
import { putFile } from "../support/bot.ts";
import { openCore } from "../support/core.ts";
import { tracesOf } from "./traces.ts";

const without = (text: string) => new Contents(new Phrase(text));

test("every table has a rule for forgetting, and each rule names real columns", async () => {
  const { store } = await openCore();
  for (const { name, columns } of await store.db.introspection.getTables()) {
    const rule = RULES[name];
    expect(rule, `Add a rule for ${name} to src/evolution/forget/rules.ts`).toBeDefined();
    const needed = [...rule!.words, rule!.key, rule!.erase !== "stays" && "space"].filter(Boolean);
    expect(
      columns.map((column) => column.name),
      name,
    ).toEqual(expect.arrayContaining(needed));
  }
});

test("a phrase is found however it was escaped", async () => {
  const middle = fc.string({ unit: fc.constantFrom(...'aZéßЖ名😀 "\\*_-.@#<&/%'), maxLength: 12 });
  const property = fc.property(middle, (inner) => {
    const text = `ab${inner}cd`;
    const phrase = new Phrase(text);
    const forms = [text, text.toUpperCase(), text.normalize("NFD"), literal(text), JSON.stringify(text)];
    for (const form of forms) expect(phrase.redact(`1 ${form} 2`), form).toMatch(/^1 "?\[…\]"? 2$/);
  });
  await fc.assert(property, { seed: 6, numRuns: 200 });
  expect(new Phrase("Jürgen Roe").isIn("J\\u00fcrgen_roe")).toBe(true);
  expect(await new Phrase("two words").withoutLines("a\r\nb two\r\nwords c\r\nd")).toBe("a\r\nd");
});

test("proposals, tool calls and tables with no rule lose the text and stay usable", async () => {
  const core = await openCore();
  const { db } = core.store;
  const chat = { id: "c", space: "s", channel: "x", account: "x:1", address: { chat: "1" }, isGroup: false };
  await touchConversation(db, chat);
  const calls = [{ id: "c1", name: "edit", arguments: '{"pin":99887766,"a":"\\u00399887766"}' }];
  await addMessage(db, chat, {
    role: "assistant",
    text: "",
    calls,
    replay: { provider: "p", data: "opaque" },
  });
  await addProposal(db, {
    ...{ id: "p", key: "p", space: "s", conversation: "c", origin: "review", run: "r", state: "pending" },
    ...{ summary: "PIN 99887766", remark: "", reason: "", evidence: [], createdAt: 1 },
    files: [{ path: "MEMORY.md", before: textFile("99887766\n"), after: textFile("99887766\ntea\n") }],
  });
  await db.schema.createTable("later").addColumn("space", "text").addColumn("note", "text").execute();
  const notes = [
    { space: "s", note: "is 99887766" },
    { space: "s", note: "other" },
  ];
  await (db as any).insertInto("later").values(notes).execute();

  await scrubSpace(core, "s", without("99887766"));
  await core.store.purge("all");
  expect(tracesOf("99887766", core.home)).toEqual([]);
  const [message] = await messagesInContext(db, "c");
  expect(message).toMatchObject({
    calls: [{ id: "c1", name: "edit", arguments: '{"pin":"[…]","a":"[…]"}' }],
  });
  expect(message).not.toHaveProperty("replay");
  expect((await findProposals(db, "s", { state: "pending" }))[0]?.files).toEqual([
    { path: "MEMORY.md", before: undefined, after: textFile("tea\n") },
  ]);
  expect(await (db as any).selectFrom("later").selectAll().execute()).toEqual([notes[1]]);
});

test("after forgetting, any change can still be undone and redone, and takes only its own lines", async () => {
  const core = await openCore();
  const { ledger, workspace, home } = core;
  const paths = ["MEMORY.md", "memory/2027-01-01.md", 'memory/ünï "code".md', "memory/zanzibar.md"];
  const edit = fc.record({ path: fc.constantFrom(...paths), at: fc.nat(), isSecret: fc.boolean() });
  const step = fc.record({
    fate: fc.constantFrom("kept", "kept", "undone", "by hand"),
    edits: fc.array(edit, { minLength: 1, maxLength: 3 }),
  });
  const property = fc.property(fc.array(step, { minLength: 3, maxLength: 5 }), async (steps) => {
    const space = newId();
    const reverse = (change: Change, kind: "undo" | "redo") =>
      ledger.reverse({ change, kind, key: newId() }).then(changeOf);
    const made: { change?: Change; lines: string[]; isOn: boolean }[] = [];
    for (const [index, { fate, edits }] of steps.entries()) {
      const draft = workspace.draft(space);
      const lines: string[] = [];
      for (const [part, { path, at, isSecret }] of edits.entries()) {
        const line = `step ${index} line ${part}${isSecret ? " in Zanzibar" : ""}`;
        const all = linesOf(draft.read(path));
        draft.put(path, textFile(`${all.toSpliced(at % (all.length + 1), 0, line).join("\n")}\n`));
        if (!/zanzibar/i.test(path + line)) lines.push(line);
      }
      const files = draft.changes;
      let change: Change | undefined;
      if (fate === "by hand")
        for (const { path, after } of files) putFile(join(home.spaces, space, path), after!.bytes);
      else change = changeOf(await ledger.land({ space, origin: "chat", run: newId(), key: newId(), files }));
      if (fate === "undone") await reverse(change!, "undo");
      made.push({ change, lines, isOn: fate !== "undone" });
    }

    await scrubSpace(core, space, without("ZANZIBAR"));
    for (const one of [...made, ...made]) {
      if (one.change) {
        await reverse(one.change, one.isOn ? "undo" : "redo");
        one.isOn = !one.isOn;
      }
      expect(paths.flatMap((path) => linesOf(workspace.jail(space).read(path))).sort()).toEqual(
        made.flatMap(({ lines, isOn }) => (isOn ? lines : [])).sort(),
      );
    }
  });
  await fc.assert(property, { seed: 6, numRuns: 5, endOnFailure: true });
  await core.store.purge("all");
  expect(tracesOf("zanzibar", home)).toEqual([]);
});

test("approvals, grants, addresses and moves lose the text, also where a plus stands for its space", async () => {
  const core = await openCore();
  const { db } = core.store;
  const address = "https://example.com/?q=Jane+Roeberg";
  const holder = { space: "s", account: "x:1" };
  const result = { role: "tool", text: "", exposedTo: address } as const;
  await addMessage(
    db,
    { id: "c", space: "s" },
    { ...result, addresses: [address], callId: "c1", name: "web_fetch" },
  );
  const asked = { id: "a", key: "a", conversation: "c", run: "r", tool: "web_fetch", expires_at: 1 };
  const risk = JSON.stringify({ reason: address, needsOwner: true });
  await db
    .insertInto("approvals")
    .values({ ...holder, ...asked, risk, state: "denied" })
    .execute();
  const grants = ["jane-roeberg.example", "other.example"].map((name) => ({
    ...holder,
    id: name,
    name,
    granted_by: "x:1",
  }));
  await db.insertInto("grants").values(grants).execute();

  await scrubSpace(core, "s", without("Jane Roeberg"));
  await core.store.purge("all");
  expect(tracesOf("roeberg", core.home)).toEqual([]);
  expect(await db.selectFrom("grants").selectAll().execute()).toEqual([grants[1]]);
  expect(await db.selectFrom("approvals").select("risk").execute()).toEqual([
    { risk: '{"reason":"https://example.com/?q=[…]","needsOwner":true}' },
  ]);
  const touched = '[{"displaced":"removed","movedTo":"files/removed.txt"}]';
  expect(redactColumn("touched", touched, new Phrase("removed"))).toBe(touched.replace("/removed", "/[…]"));
  expect(new Phrase("Notepad++").isIn("a notepad")).toBe(false);
});

test("a long text is matched in turns, and a match across two of them is found", async () => {
  const filler = "Müller's tea\n".repeat(15_384);
  const text = `${filler}a Jane\nRoeberg b\n${filler.repeat(5)}Jane Roeberg`;
  let turns = 0;
  let timer = setImmediate(function count() {
    turns++;
    timer = setImmediate(count);
  });
  const left = await without("Jane Roeberg").scrub("files/a.txt", Buffer.from(text));
  clearImmediate(timer);
  expect(left?.equals(Buffer.from(filler.repeat(6)))).toBe(true);
  expect(turns).toBeGreaterThan(10);
  expect(await new Phrase("Roeberg").firstSpanIn(filler + text)).toMatchObject({
    start: filler.length * 2 + 7,
  });
});
