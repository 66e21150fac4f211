import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { packageRoot } from "../../src/base/package.ts";

declare module "vitest" {
  interface ProvidedContext {
    build: { command: string; compileCache: string; failure?: string };
  }
}

/** Each test run has its own build, so that it disturbs neither another run nor a `mull` running from dist/. */
export default function setup(project: TestProject) {
  const builds = join(packageRoot, ".builds");
  mkdirSync(builds, { recursive: true });
  const folder = mkdtempSync(join(builds, "test-"));
  const build = () => {
    const script = join(packageRoot, "scripts", "build.mjs");
    const { status, stderr } = spawnSync(process.execPath, [script, folder], { encoding: "utf8" });
    // A failed build fails only the tests that run the command.
    const failure = status === 0 ? undefined : `The build failed:\n${stderr}`;
    project.provide("build", {
      command: join(folder, "mull.js"),
      compileCache: join(folder, "cache"),
      failure,
    });
  };
  build();
  project.onTestsRerun(build);
  return () => rmSync(folder, { recursive: true, force: true });
}
