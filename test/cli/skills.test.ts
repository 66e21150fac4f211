import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { folderWith, zip } from "../skills/install-support.ts";
import { putFile, skillFile, snapshot } from "../support/bot.ts";
import { newFolder, newHome, runMull } from "../support/mull.ts";

const TEA = skillFile("tea", "Steep.");

function operator(env = {}) {
  const home = newHome();
  return {
    home,
    shared: join(home.workspace, "skills"),
    skills: (...args: string[]) => runMull(["skills", ...args], { home, env }),
  };
}

it("carries a skill through add, list, export and remove, with its executable bit and without its keys", async () => {
  const { skills, shared } = operator();
  const source = folderWith({ "SKILL.md": TEA, "scripts/brew.sh": "echo", ".env": "KEY=1" });
  chmodSync(join(source, "scripts/brew.sh"), 0o755);
  expect((await skills("add", source)).output).toMatch(/Installed tea.*Left out .env/s);
  expect(JSON.parse((await skills("list", "--json")).stdout)).toContainEqual(
    expect.objectContaining({
      name: "tea",
      description: "How to do tea.",
      path: "shared/skills/tea/SKILL.md",
      status: "ready",
    }),
  );
  const installed = snapshot(shared);
  const file = join(newFolder(), "tea.zip");
  await skills("export", "tea", file);
  expect((await skills("export", "tea", file)).stderr).toContain("exists already");
  await skills("remove", "Tea");
  expect(existsSync(join(shared, "tea"))).toBe(false);
  await skills("add", file);
  expect(snapshot(shared)).toEqual(installed);
  expect(statSync(join(shared, "tea/scripts/brew.sh")).mode & 0o100).toBeTruthy();
});

it("replaces a skill only when forced, and then wholly", async () => {
  const { skills, shared } = operator();
  const first = folderWith({ "SKILL.md": TEA, "old.txt": "old" });
  await skills("add", first);
  expect((await skills("add", first)).output).toContain("already installed");
  const second = join(folderWith({ "SKILL.md": `${TEA}Longer.` }), "SKILL.md");
  expect(await skills("add", second)).toMatchObject({ code: 1, stderr: expect.stringContaining("--force") });
  await skills("add", second, "--force");
  expect(snapshot(join(shared, "tea"))).toEqual({ "SKILL.md": `${TEA}Longer.` });
});

it("installs a repository's good skills, or one folder of it, and names the broken one", async () => {
  const { skills, shared } = operator();
  const repository = folderWith({
    "skills/tea/SKILL.md": TEA,
    "skills/jam/SKILL.md": skillFile("jam", "Boil."),
    "skills/bad/SKILL.md": "Nothing",
  });
  for (const command of [
    "init -qb main",
    "add .",
    "-c user.name=Test -c user.email=test@example.com commit -qm Start",
  ])
    execFileSync("git", command.split(" "), { cwd: repository });
  expect((await skills("add", `file://${repository}/tree/main/skills/tea`)).output).toBe(
    "Installed tea in shared/skills/tea.\n",
  );
  expect(await skills("add", `file://${repository}`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("skills/bad: SKILL.md would not load"),
  });
  expect(["jam", "bad"].map((name) => existsSync(join(shared, name)))).toEqual([true, false]);
  expect((await skills("add", `file://${repository}/none`)).stderr).toContain("could not fetch");
  expect((await skills("add", "--", "--upload-pack=x")).stderr).toContain(
    "not a folder, a file or a git URL",
  );
});

function understated() {
  const bytes = zip({ "SKILL.md": TEA, big: "0".repeat(2 ** 21) });
  bytes.writeUInt32LE(10, bytes.lastIndexOf("PK\x01\x02") + 24);
  return bytes;
}

it.each([
  ["climbs out of its folder", zip({ "SKILL.md": TEA, "../out": "x" }), '".."'],
  ["has an absolute path", zip({ "SKILL.md": TEA, "/out": "x" }), "absolute"],
  ["holds a link", zip({ "SKILL.md": TEA, link: ["../out", 0o120777] }), "link is a link"],
  ["unpacks too large", zip({ "SKILL.md": TEA, big: "0".repeat(2 ** 21) }), "limit of 1 MB"],
  ["understates its size", understated(), "big cannot be unpacked"],
  ["is damaged", Buffer.from("PK"), "cannot be read"],
  ["has no skill", zip({ "a.txt": "x" }), "holds no skill"],
])("refuses a zip that %s", async (_, bytes, reason) => {
  const { skills, shared } = operator({ MULL_MAX_ATTACHMENT_MB: "1" });
  const { code, stderr } = await skills("add", join(folderWith({ "a.zip": bytes }), "a.zip"));
  expect([code, stderr]).toEqual([1, expect.stringContaining(reason)]);
  expect(Object.keys(snapshot(shared))).toEqual(["README.md"]);
});

it("checks what is installed, and removes a broken skill or a link without touching its target", async () => {
  const { skills, shared } = operator();
  expect((await skills("check")).code).toBe(0);
  putFile(join(shared, "bad/SKILL.md"), "Nothing");
  const elsewhere = folderWith({ "SKILL.md": TEA });
  symlinkSync(elsewhere, join(shared, "tea"));
  expect(await skills("check")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("bad/SKILL.md): broken"),
  });
  expect((await skills("check", join(shared, "bad"))).code).toBe(1);
  for (const name of ["bad", "tea"]) await skills("remove", name);
  expect(Object.keys(snapshot(shared))).toEqual(["README.md"]);
  expect(snapshot(elsewhere)).toEqual({ "SKILL.md": TEA });
});

it("makes numbered changes in a space, which must exist", async () => {
  const { skills, home } = operator();
  const source = folderWith({ "SKILL.md": TEA });
  expect((await skills("add", source, "--space", "a")).stderr).toContain("no space a");
  mkdirSync(join(home.spaces, "a"));
  expect((await skills("add", source, "--space", "a")).output).toContain("Saved #1");
  expect((await skills("list")).stdout).not.toContain("tea (");
  expect((await skills("remove", "tea", "--space", "a")).output).toContain("Saved #2");
  expect(snapshot(join(home.spaces, "a"))).toEqual({});
});
