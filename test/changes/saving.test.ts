import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  closeSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { newId } from "../../src/base/id.ts";
import { linesOf } from "../../src/changes/lines.ts";
import { changeOf } from "../../src/changes/outcome.ts";
import { textFile, textIn } from "../../src/workspace/file.ts";
import { ANA, append, call, eventually, putFile, startBot, steps } from "../support/bot.ts";
import { openCore } from "../support/core.ts";
import { runMull } from "../support/mull.ts";

function add({ ledger, workspace }: any, line: string, path = "MEMORY.md") {
  const before = workspace.jail("s").read(path);
  const files = [{ path, before, after: textFile(`${textIn(before)}${line}\n`) }];
  return ledger.land({ space: "s", origin: "import", run: newId(), key: newId(), files }).then(changeOf);
}

test("no hand edit is lost while landings race it", async () => {
  const core = await openCore();
  const file = join(core.home.spaces, "s/MEMORY.md");
  putFile(file, "# Notes\n");
  const editor = spawn(process.execPath, [
    "-e",
    `let count = 0;
     const timer = setInterval(() => fs.appendFileSync(process.argv[1], "- by hand " + ++count + "\\n"), 5);
     process.stdin.on("end", () => (clearInterval(timer), console.log(count))).resume();`,
    file,
  ]);
  await eventually(() => expect(readFileSync(file, "utf8")).toContain("by hand"));
  for (let count = 1; count <= 15; count++) await add(core, `- landed ${count}`);
  editor.stdin.end();
  const edits = Number(await once(editor.stdout, "data"));
  await eventually(() => {
    const lines = linesOf(core.workspace.jail("s").read("MEMORY.md"));
    expect(lines.filter((line) => line.includes("landed"))).toHaveLength(15);
    expect(lines.filter((line) => line.includes("by hand"))).toHaveLength(edits);
    expect(new Set(lines).size).toBe(lines.length);
  });
});

test("an editor that opened a file before a landing, and writes after it, keeps its edit", async () => {
  const core = await openCore();
  const file = join(core.home.spaces, "s/MEMORY.md");
  putFile(file, "- old\n");
  const descriptor = openSync(file, "a");
  await add(core, "- landed");
  writeSync(descriptor, "- by hand\n");
  closeSync(descriptor);
  await eventually(() =>
    expect(readFileSync(file, "utf8").split("\n").sort()).toEqual(["", "- by hand", "- landed", "- old"]),
  );
});

test("a space on another volume is saved to, and undone in", async () => {
  const core = await openCore();
  const volumes = ["/dev/shm", "/var/tmp", "/tmp"];
  const deviceOf = (path: string) => execFileSync("stat", ["-c", "%d", path], { encoding: "utf8" });
  const elsewhere = mkdtempSync(
    join(volumes.find((one) => deviceOf(one) !== deviceOf(core.home.root))!, "mull-"),
  );
  onTestFinished(() => rmSync(elsewhere, { recursive: true }));
  symlinkSync(elsewhere, join(core.home.spaces, "s"));
  const change = await add(core, "- tea", "memory/drinks.md");
  expect(readFileSync(join(elsewhere, "memory/drinks.md"), "utf8")).toBe("- tea\n");
  await core.ledger.reverse({ change, kind: "undo", key: newId() });
  expect(execFileSync("ls", ["-A", elsewhere], { encoding: "utf8" })).toBe("");
});

test("a folder that cannot be written refuses with the cause, records nothing and jams nothing", async () => {
  const { home } = await openCore();
  const folder = join(home.spaces, "s/memory");
  mkdirSync(folder, { recursive: true });
  chmodSync(folder, 0o555);
  onTestFinished(() => chmodSync(folder, 0o755));
  const script = `
    import { silentLog } from "./src/base/log.ts";
    import { homeAt } from "./src/base/home.ts";
    import { loadSettings } from "./src/base/settings.ts";
    import { openHome } from "./src/wiring.ts";
    const home = homeAt(process.argv[1]);
    const core = await openHome(home, loadSettings(home, {}), silentLog);
    for (const path of ["memory/a.md", "MEMORY.md"]) {
      const files = [{ path, after: { bytes: Buffer.from("- tea\\n"), executable: false } }];
      const landing = core.ledger.land({ space: "s", origin: "import", run: path, key: "k" + path.length, files });
      console.log(await landing.then(({ change }) => change.number, ({ message }) => message));
    }
    await core.close();`;
  // Root ignores permissions unless it gives up that right.
  const asUser = process.getuid!() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];
  const [program, ...args] = [...asUser, process.execPath, "--input-type=module", "-e", script, home.root];
  expect(execFileSync(program!, args, { encoding: "utf8" })).toBe(
    "memory/a.md cannot be saved, because Mull has no permission to write there.\n1\n",
  );
});

test("a change to a huge file is undone like any other", async () => {
  const core = await openCore();
  const text = Array.from({ length: 40_000 }, (_, index) => `- A fact with the number ${index}\n`).join("");
  putFile(join(core.home.spaces, "s/MEMORY.md"), text);
  const change = await add(core, "- tea");
  await add(core, "- coffee");
  await core.ledger.reverse({ change, kind: "undo", key: newId() });
  expect(textIn(core.workspace.jail("s").read("MEMORY.md")) === `${text}- coffee\n`).toBe(true);
});

test("an import says that it left a key out of messages, and a password out of the history", async () => {
  const bot = await startBot();
  await bot.ask("hello", "ok");
  const key = `ghp_${"a1B2c3".repeat(6)}`;
  const source = join(bot.home.root, "elsewhere");
  const line = {
    conversation: "c",
    id: "1",
    author: "Ana",
    at: "2027-01-01T10:00:00Z",
    text: `My token is ${key}`,
  };
  putFile(join(source, "chat.jsonl"), JSON.stringify(line));
  putFile(join(source, "MEMORY.md"), "- Wifi password: hunter2hunter2\n");
  const run = (path: string) => runMull(["import", path, "--space", `telegram-${ANA}`], { home: bot.home });
  expect((await run(join(source, "chat.jsonl"))).stdout).toContain(
    "Left a key or password out of 1 message.",
  );
  expect(JSON.stringify(bot.query("select text from messages"))).toContain("My token is [redacted]");
  await run(source);
  await bot.nextLater("kept it out of the history");
  expect(bot.read("MEMORY.md")).toContain("hunter2");
  expect(bot.git("cat-file", "--batch-all-objects", "--batch")).toContain("password: [redacted]");
});

test("undo keeps a key on a line that it rewords, and says when it cannot bring one back", async () => {
  const text = `tok ghp_${"a1B2c3".repeat(6)}\n`;
  const bot = await startBot();
  bot.put("knowledge/k.md", text);
  bot.chat = steps(call("edit", { path: "knowledge/k.md", old: "tok ", new: "token " }));
  await bot.ask("reword", "Saved #1");
  expect((await bot.ask("/undo", "Undone #1")).text).not.toContain("redacted");
  expect(bot.read("knowledge/k.md")).toBe(text);
  expect(JSON.stringify(bot.query("select * from rejections"))).not.toContain("ghp_");
  bot.chat = steps(call("remove", { path: "knowledge/k.md" }));
  await bot.ask("drop it", "Saved #2");
  await bot.ask("/undo", /Undone #2.*k.md has \[redacted\]/s);
});

test("a key that was typed into a file stays there, and out of the history, and that is said once", async () => {
  const key = `ghp_${"a1B2c3".repeat(6)}`;
  const bot = await startBot();
  await bot.ask("hello", "ok");
  bot.put("MEMORY.md", `- GitHub token ${key}\n`);
  bot.put("knowledge/setup.md", `Use ${bot.env.OPENAI_API_KEY} here.\n`);
  for (const step of [
    append("MEMORY.md", "- Likes tea"),
    call("move", { path: "knowledge/setup.md", to: "output/" }),
  ]) {
    bot.chat = steps(step);
    await bot.ask("do it", "Saved #");
  }
  for (const number of [1, 2]) await bot.ask(`/undo ${number}`, "Undone");
  expect(bot.read("MEMORY.md")).toBe(`- GitHub token ${key}\n`);
  expect(bot.read("knowledge/setup.md")).toContain(bot.env.OPENAI_API_KEY);
  const objects = bot.git("cat-file", "--batch-all-objects", "--batch");
  expect(objects).toContain("- GitHub token [redacted]\n- Likes tea");
  for (const secret of [key, bot.env.OPENAI_API_KEY!]) expect(objects).not.toContain(secret);
  const told = bot.telegram.sent.map(({ text }) => text);
  expect(told.filter((text: string) => text.includes("kept it out of the history"))).toEqual([
    expect.stringContaining("setup.md holds what looks like one of Mull's own keys"),
    expect.stringContaining("MEMORY.md holds what looks like a GitHub token"),
  ]);
  expect(bot.files(ANA)).not.toHaveProperty("output/setup.md");
});
