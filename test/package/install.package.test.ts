import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { packageRoot } from "../../src/base/package.ts";
import { docx } from "../documents/samples.ts";
import { putFile } from "../support/bot.ts";

/** All that is on the path: no compiler, make or Python. Git's own scripts need the last three. */
const PROGRAMS = ["node", "git", "sh", "env", "sed", "basename", "uname"];

const { name, version } = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8"));
const scratch = mkdtempSync(join(tmpdir(), "mull-package-"));
const repository = join(scratch, "repository");

/** `npm run` exports its own settings, which would steer the npm under test. */
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(
    ([key]) => !/^(MULL|OPENAI|TELEGRAM)_|^npm_(?!config_(registry|cache|cafile|userconfig)$)/.test(key),
  ),
);

function runnerWith(env: NodeJS.ProcessEnv = {}) {
  return async (cwd: string, command: string, ...args: string[]) =>
    (await promisify(execFile)(command, args, { cwd, env: { ...inherited, ...env } })).stdout;
}

const host = runnerWith();

// The working tree as a repository, so that changes are tested before they are committed.
beforeAll(async () => {
  const files = await host(
    packageRoot,
    "git",
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
  );
  for (const file of files.split("\0").filter((file) => file && existsSync(join(packageRoot, file)))) {
    cpSync(join(packageRoot, file), join(repository, file));
  }
  await host(repository, "git", "init");
  await host(repository, "git", "add", ".");
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "commit.gpgsign=false"];
  await host(repository, "git", ...author, "commit", "--message", "Snapshot");
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test("the lock file names no download address", () => {
  expect(readFileSync(join(packageRoot, "package-lock.json"), "utf8")).not.toContain('"resolved"');
});

describe.concurrent.each([
  { major: 11, gitFlags: [] },
  { major: 12, gitFlags: ["--allow-git=root"] },
])("npm $major, with no compiler", ({ major, gitFlags }) => {
  const folder = join(scratch, `npm-${major}`);
  const [bin, clone] = [join(folder, "bin"), join(folder, "clone")];
  // Optional addons may not download a binary either, so each of them fails.
  const env = { PATH: bin, npm_config_build_from_source: "true", npm_config_prefer_offline: "true" };
  const run = runnerWith({ ...env, MULL_HOME: join(folder, "home") });

  beforeAll(async () => {
    mkdirSync(bin, { recursive: true });
    await host(folder, "npm", "install", "--prefix", folder, `npm@${major}`);
    symlinkSync(join(folder, "node_modules/npm/bin/npm-cli.js"), join(bin, "npm"));
    for (const program of PROGRAMS)
      symlinkSync((await host(folder, "sh", "-c", `command -v ${program}`)).trim(), join(bin, program));
    expect(await run(folder, "npm", "--version")).toMatch(new RegExp(`^${major}\\.`));
    await run(folder, "git", "clone", repository, clone);
    await run(clone, "npm", "ci");
  });

  async function expectWorkingInstall(cwd: string, ...spec: string[]) {
    const prefix = mkdtempSync(join(folder, "prefix-"));
    await run(cwd, "npm", "install", "--global", "--prefix", prefix, ...spec);
    const home = join(prefix, "home");
    const mull = (...args: string[]) =>
      runnerWith({ ...env, MULL_HOME: home })(prefix, join(prefix, "bin", "mull"), ...args);
    expect(await mull("--version")).toBe(`${version}\n`);
    expect(await mull("demo")).toContain("byte for byte");
    // The parser may read only the installed code, wherever npm has put that.
    putFile(join(home, "workspace/spaces/one/knowledge/pets.docx"), docx("The puppy is called Rex"));
    expect(await mull("search", "--space", "one", "puppy")).toContain("Rex");

    const installed = join(prefix, "lib", "node_modules", name);
    expect(existsSync(join(installed, "skills/skill-creator/SKILL.md"))).toBe(true);
    expect(existsSync(join(installed, "workspace/AGENT.md"))).toBe(true);
    expect(readFileSync(join(installed, "dist/THIRD-PARTY-LICENSES.txt"), "utf8")).toMatch(/^grammy .*MIT/m);
  }

  test("runs a fresh clone after npm ci, and installs it globally from there and from a tarball", async () => {
    await expect(run(clone, "npm", "start")).rejects.toMatchObject({
      code: 1,
      stderr: expect.stringContaining("MULL_MODEL"),
    });
    await expectWorkingInstall(clone, ".");
    await run(clone, "npm", "pack", "--pack-destination", folder);
    await expectWorkingInstall(folder, join(folder, `${name}-${version}.tgz`));
  });

  test("installs globally from a git URL", async () => {
    await expectWorkingInstall(folder, ...gitFlags, `git+${pathToFileURL(repository)}`);
  });
});
