import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { packageRoot } from "../../src/base/package.ts";

const { name, version, dependencies } = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8"));
const scratch = mkdtempSync(join(tmpdir(), "mull-package-"));
const [repository, clone, prebuilds] = ["repository", "clone", "prebuilds"].map((it) => join(scratch, it));

const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([key]) => !/^(MULL|OPENAI|TELEGRAM)_/.test(key))),
  // `npm run` puts the checkout's tools on the path, where they could stand in for missing ones.
  PATH: process.env
    .PATH!.split(":")
    .filter((folder) => !folder.endsWith("node_modules/.bin"))
    .join(":"),
  MULL_HOME: join(scratch, "home"),
  npm_config_better_sqlite3_local_prebuilds: prebuilds,
};

function run(cwd: string, command: string, ...args: string[]) {
  return execFileSync(command, args, { cwd, env, encoding: "utf8", stdio: "pipe" });
}

/** The working tree as a repository, so that changes are tested before they are committed. */
function snapshotCheckout() {
  const files = run(packageRoot, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0").filter((file) => file && existsSync(join(packageRoot, file)))) {
    cpSync(join(packageRoot, file), join(repository, file));
  }
  run(repository, "git", "init");
  run(repository, "git", "add", ".");
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "commit.gpgsign=false"];
  run(repository, "git", ...author, "commit", "--message", "Snapshot");
}

/** Offers the checkout's SQLite addon to better-sqlite3's installer as a prebuilt one, which saves compiling. */
function offerAddon() {
  const target = `node-v${process.versions.modules}-${process.platform}-${process.arch}`;
  const archive = join(prebuilds, `better-sqlite3-v${dependencies["better-sqlite3"]}-${target}.tar.gz`);
  mkdirSync(prebuilds);
  run(
    join(packageRoot, "node_modules/better-sqlite3"),
    "tar",
    "czf",
    archive,
    "build/Release/better_sqlite3.node",
  );
}

function expectWorkingInstall(spec: string) {
  const prefix = mkdtempSync(join(scratch, "prefix-"));
  run(scratch, "npm", "install", "--global", "--prefix", prefix, spec);
  const mull = join(prefix, "bin", "mull");
  expect(run(scratch, mull, "--version")).toBe(`${version}\n`);
  expect(run(scratch, mull, "demo")).toContain("byte for byte");

  const installed = join(prefix, "lib", "node_modules", name);
  expect(existsSync(join(installed, "skills/skill-creator/SKILL.md"))).toBe(true);
  expect(existsSync(join(installed, "workspace/AGENT.md"))).toBe(true);
  expect(readFileSync(join(installed, "dist/THIRD-PARTY-LICENSES.txt"), "utf8")).toMatch(/^grammy .*MIT/m);
}

beforeAll(() => {
  snapshotCheckout();
  offerAddon();
  run(scratch, "git", "clone", repository, clone);
  run(clone, "npm", "ci");
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test("npm start runs in a fresh clone after npm ci", () => {
  const { status, stderr } = spawnSync("npm", ["start"], { cwd: clone, env, encoding: "utf8" });
  expect(stderr).toContain("MULL_MODEL");
  expect(status).toBe(1);
});

test("installs globally from a tarball", () => {
  run(clone, "npm", "pack", "--pack-destination", scratch);
  expectWorkingInstall(join(scratch, `${name}-${version}.tgz`));
});

test("installs globally from a git URL", () => {
  expectWorkingInstall(`git+${pathToFileURL(repository)}`);
});
