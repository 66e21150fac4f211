import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ANA, append, call, inSight, skillFile, startBot, steps } from "../support/bot.ts";

const TEA = "skills/tea/SKILL.md";

test("undoing an older change keeps the newer one and hand edits, and can itself be undone", async () => {
  const bot = await startBot();
  await bot.teach(
    "I drink oolong",
    append("MEMORY.md", "- Drinks oolong"),
    call("write", { path: TEA, content: skillFile("tea", "Steep.") }),
  );
  await bot.teach("my cat is Miso", append("MEMORY.md", "- Has a cat, Miso"));
  appendFileSync(join(bot.folder(ANA), "MEMORY.md"), "- Typed by hand\n");
  const before = bot.files();

  const undone = await bot.ask("/undo #1", "Undone #1");
  expect(bot.files()).toEqual({ "MEMORY.md": "- Has a cat, Miso\n- Typed by hand\n" });
  expect((await bot.ask("/history")).text).toMatch(/#2 .* learned .*\n#1 .* undone/);
  await bot.ask("!undo 1", "undone already");

  bot.telegram.press(ANA, undone, "Redo");
  await bot.telegram.next(ANA, "Restored #1");
  expect(bot.files()).toEqual(before);
});

test("undo works by button and by reply, in other languages too, and otherwise goes to the model", async () => {
  const bot = await startBot();
  const first = await bot.ask("/remember one", "Saved #1");
  const second = await bot.ask("/remember two", "Saved #2");
  await bot.ask("/remember three", "Saved #3");
  await bot.ask("/remember four", "Saved #4");
  await bot.ask("撤销。", "Undone #4");
  bot.telegram.say(ANA, "Rückgängig", { replyTo: first.id });
  await bot.telegram.next(ANA, "Undone #1");
  bot.telegram.press(ANA, second, "Undo");
  await bot.telegram.next(ANA, "Undone #2");
  expect(bot.read("MEMORY.md")).toBe("- three\n");
  expect(bot.model.requests).toEqual([]);

  await bot.ask("hello", "ok");
  bot.chat = steps(call("undo", { change: 3 }));
  await bot.ask("undo", "Done.");
  await bot.telegram.next(ANA, "Undone #3: “three”");
  expect(bot.files()).toEqual({});
  await bot.ask("/undo", "nothing to undo");
  await bot.ask("/undo 9", "no change #9");
  await bot.ask("/undo everything", "number");
});

test("a clash changes nothing and offers the choices", async () => {
  const bot = await startBot();
  bot.put("MEMORY.md", "- Lives in Oslo\n");
  await bot.ask("/remember Likes tea", "Saved #1");
  bot.chat = steps(call("edit", { path: "MEMORY.md", old: "Likes tea", new: "Likes green tea" }));
  await bot.ask("green, really", "Saved #2");
  const before = bot.files();

  const clash = await bot.ask("/undo 1", "can't undo #1");
  expect(clash.text).toMatch(/- Likes tea.*- Likes green tea.*undo #2 first/s);
  expect(bot.files()).toEqual(before);

  bot.telegram.press(ANA, clash, "Undo anyway");
  await bot.telegram.next(ANA, "Undone #1");
  expect(bot.read("MEMORY.md")).toBe("- Lives in Oslo\n");
  await bot.ask("/redo 1", "Restored #1");
  expect(bot.files()).toEqual(before);
});

test("undo never leaves half a skill", async () => {
  const bot = await startBot();
  await bot.teach("brew it like this", call("write", { path: TEA, content: skillFile("tea", "Steep.") }));
  await bot.teach("warm the pot too", append(TEA, "Warm the pot."));
  const refusal = await bot.ask("/undo 1", "would no longer load");
  bot.telegram.press(ANA, refusal, "Undo #2");
  await bot.telegram.next(ANA, "Undone #2");
  await bot.ask("/undo 1", "Undone #1");
  expect(bot.files()).toEqual({});
});

test("all that a chat run saves is one change, on disk before the tool returns, and goes as one", async () => {
  const bot = await startBot();
  bot.put("files/logo.png", Buffer.from([137, 80, 0, 255]));
  let onDisk = "";
  bot.chat = steps(
    append("MEMORY.md", "- One"),
    () => {
      onDisk = bot.read("MEMORY.md");
      return append("MEMORY.md", "- Two");
    },
    call("move", { path: "files/logo.png", to: "output/" }),
    call("send_file", { path: "output/logo.png" }),
  );
  const reply = await bot.ask("save these", "Done.");
  expect(onDisk).toBe("- One\n");
  expect(reply.text).toBe("Done.\n\nSaved #1: MEMORY.md +2, output/logo.png, files/logo.png moved");
  expect([...(await bot.telegram.next(ANA, "logo.png")).file!.bytes]).toEqual([137, 80, 0, 255]);
  await bot.ask("/memory", "- One\n- Two");

  bot.telegram.press(ANA, reply, "Undo");
  await bot.telegram.next(ANA, "Undone #1");
  expect(inSight(bot)).toEqual({ "files/": "", "files/logo.png": "\x89P\0\xff" });
});

test("equal text elsewhere is another line", async () => {
  const bot = await startBot();
  bot.put("MEMORY.md", "# Mon\n# Tue\n");
  const edit = async (old: string, text: string) => {
    bot.chat = steps(call("edit", { path: "MEMORY.md", old, new: text }));
    await bot.ask("note it", "Saved #");
  };
  await edit("# Mon\n", "# Mon\n- tea\n");
  await edit("- tea\n", "");
  await edit("# Tue\n", "# Tue\n- tea\n");
  await bot.ask("/undo 1", /Nothing of #1 stands.*nothing has changed/);
  expect(bot.read("MEMORY.md")).toBe("# Mon\n# Tue\n- tea\n");
  await bot.ask("/undo 2", "Undone #2");
  expect(bot.read("MEMORY.md")).toBe("# Mon\n- tea\n# Tue\n- tea\n");
});

test.each([
  [1, 2],
  [2, 1],
])("of two changes that add the same line, undoing #%i and #%i leaves none", async (...order) => {
  const bot = await startBot();
  bot.put("knowledge/drinks.md", "# Drinks\n");
  bot.chat = steps(append("knowledge/drinks.md", "- coffee"));
  for (const number of [1, 2]) await bot.ask("one more", `Saved #${number}`);
  for (const number of order) await bot.ask(`/undo ${number}`, `Undone #${number}`);
  expect(bot.read("knowledge/drinks.md")).toBe("# Drinks\n");
});

test("undo follows a file that was renamed, and never mixes two files of one name", async () => {
  const bot = await startBot();
  bot.put("knowledge/a.md", "one\ntwo\n");
  for (const [index, step] of [
    call("edit", { path: "knowledge/a.md", old: "two", new: "2" }),
    call("move", { path: "knowledge/a.md", to: "knowledge/b.md" }),
    append("knowledge/b.md", "three"),
  ].entries()) {
    bot.chat = steps(step);
    await bot.ask("do it", `Saved #${index + 1}`);
  }
  await bot.ask("/undo 1", "Undone #1");
  expect(bot.files()).toEqual({ "knowledge/": "", "knowledge/b.md": "one\ntwo\nthree\n" });
  bot.put("knowledge/a.md", "another\n");
  await bot.ask("/undo 2", /can't undo #2.*a.md has been replaced/s);
  rmSync(join(bot.folder(ANA), "knowledge/a.md"));
  await bot.ask("/undo 2", "Undone #2");
  expect(bot.files()).toEqual({ "knowledge/": "", "knowledge/a.md": "one\ntwo\nthree\n" });
});

test("undo follows a file that was renamed and edited by hand", async () => {
  const bot = await startBot();
  bot.put("knowledge/a.md", "one\ntwo\n");
  bot.chat = steps(append("knowledge/a.md", "three"));
  await bot.ask("do it", "Saved #1");
  rmSync(join(bot.folder(ANA), "knowledge/a.md"));
  bot.put("knowledge/b.md", "zero\none\ntwo\nthree\n");
  await bot.ask("/undo", "Undone #1");
  expect(bot.files()).toEqual({ "knowledge/": "", "knowledge/b.md": "zero\none\ntwo\n" });
});

test("a clash names only the change in the way, and overruling it spares its neighbours", async () => {
  const bot = await startBot();
  for (const fact of ["Paris", "Nut allergy", "Cat Miso"]) await bot.ask(`/remember ${fact}`, "Saved");
  bot.chat = steps(call("edit", { path: "MEMORY.md", old: "Paris", new: "Rome" }));
  await bot.ask("I moved", "Saved #4");
  const clash = await bot.ask("undo #1", "can't undo #1");
  expect(clash.buttons.map(({ label }) => label)).toEqual(["Undo #4", "Undo anyway"]);
  bot.telegram.say(ANA, "/undo", { replyTo: clash.id });
  await bot.telegram.next(ANA, "can't undo #1");

  await bot.ask("/undo 1 force", "Undone #1");
  expect(bot.read("MEMORY.md")).toBe("- Nut allergy\n- Cat Miso\n");
  await bot.ask("redo", "Restored #1");
  expect(bot.read("MEMORY.md")).toBe("- Rome\n- Nut allergy\n- Cat Miso\n");
});

test("a line that was removed before another was appended is no clash, and can be undone once it is back", async () => {
  const bot = await startBot();
  for (const fact of ["Base", "Paris"]) await bot.ask(`/remember ${fact}`, "Saved");
  bot.chat = steps(call("edit", { path: "MEMORY.md", old: "- Paris\n", new: "" }));
  await bot.ask("drop that", "Saved #3");
  await bot.ask("/remember Cat", "Saved #4");
  await bot.ask("/undo 2", "Nothing of #2 stands");
  for (const command of ["/undo 3", "/undo 2"]) await bot.ask(command, /^Undone/);
  expect(bot.read("MEMORY.md")).toBe("- Base\n- Cat\n");
});

test("a change that put a folder in a file's place can be undone and redone", async () => {
  const bot = await startBot();
  bot.put("knowledge/x", "File\n");
  bot.chat = steps(call("remove", { path: "knowledge/x" }), append("knowledge/x/a.md", "Folder"));
  await bot.ask("reorganise", "Saved #1");
  await bot.ask("/undo", "Undone #1");
  expect(bot.read("knowledge/x")).toBe("File\n");
  await bot.ask("/redo", "Restored #1");
  expect(bot.read("knowledge/x/a.md")).toBe("Folder\n");
});

test("a line that was rewritten after a redo clashes with the next undo", async () => {
  const bot = await startBot();
  for (const command of ["/remember Likes tea", "/undo 1", "/redo 1"]) await bot.ask(command, "#1");
  bot.put("MEMORY.md", "- Likes green tea\n");
  await bot.ask("/undo 1", "can't undo #1");
});
