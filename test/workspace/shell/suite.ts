import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { silentLog } from "../../../src/base/log.ts";
import { loadSettings } from "../../../src/base/settings.ts";
import { textFile } from "../../../src/workspace/file.ts";
import { type Engine, Shell, type ShellOptions } from "../../../src/workspace/shell/shell.ts";
import { prepareHome, Workspace } from "../../../src/workspace/workspace.ts";
import { eventually, putFile, snapshot } from "../../support/bot.ts";
import { newFolder, newHome } from "../../support/mull.ts";

export function openShell(engine: Engine | "auto", env: Record<string, string> = {}, home = newHome()) {
  prepareHome(home);
  const settings = loadSettings(home, { MULL_SHELL: engine, ...env });
  const workspace = new Workspace(home, settings);
  const shell = new Shell({ workspace, settings, log: silentLog });
  const space = join(home.spaces, "ana");
  putFile(join(space, "MEMORY.md"), "- Tea\n");
  const draft = workspace.draft("ana", { workingFiles: true });
  const run = (command: string, options?: ShellOptions) => shell.run(draft, command, options);
  const output = async (command: string, options?: ShellOptions) => (await run(command, options)).output;
  return { home, workspace, shell, space, run, output };
}

/** What holds in both shells. */
export function jailSuite(engine: Engine) {
  test("starts in the space, keeps what is written to files/, and forgets /tmp", async () => {
    const { run, output, space } = openShell(engine);
    const result = await run("cat MEMORY.md > /tmp/a; mkdir files/é; cp /tmp/a files/é/b; echo né; exit 3");
    expect(result).toEqual({ output: "né\n", exitCode: 3 });
    expect(snapshot(space)).toEqual({
      "MEMORY.md": "- Tea\n",
      "files/": "",
      "files/é/": "",
      "files/é/b": "- Tea\n",
    });
    expect(await output("ls; ls /tmp")).toBe("MEMORY.md\nbuiltin\nfiles\nshared\n");
  });

  test.each([0, 30])("reads shared, linked and built-in skills among %i others", async (others) => {
    const { output, home } = openShell(engine);
    for (let index = 0; index < others; index++)
      putFile(join(home.workspace, `skills/${index}/SKILL.md`), "");
    const elsewhere = newFolder();
    putFile(join(elsewhere, "linked/run.sh"), "echo linked");
    putFile(join(home.workspace, "skills/plain/run.sh"), "#!/bin/sh\necho plain");
    chmodSync(join(home.workspace, "skills/plain/run.sh"), 0o755);
    symlinkSync(join(elsewhere, "linked"), join(home.workspace, "skills/linked"));
    symlinkSync(join(elsewhere, "gone"), join(home.workspace, "skills/broken"));
    expect(
      await output(
        "shared/skills/plain/run.sh; bash shared/skills/linked/run.sh; ls builtin/skills/skill-c*/SKILL.md",
      ),
    ).toBe("plain\nlinked\nbuiltin/skills/skill-creator/SKILL.md\n");
  });

  test.each([0, 30])(
    "follows links in grouping folders, and none to the home, among %i others",
    async (others) => {
      const { output, home } = openShell(engine);
      const skills = join(home.workspace, "skills");
      for (let index = 0; index < others; index++) putFile(join(skills, `group/${index}/SKILL.md`), "");
      const elsewhere = newFolder();
      putFile(join(elsewhere, "linked/run.sh"), "echo linked");
      putFile(join(skills, "group/README.md"), "");
      putFile(join(home.spaces, "ben/MEMORY.md"), "hidden-value");
      symlinkSync(join(elsewhere, "linked"), join(skills, "group/linked"));
      symlinkSync(join(home.spaces, "ben"), join(skills, "ben"));
      const text = await output("bash shared/skills/group/linked/run.sh; cat shared/skills/ben/MEMORY.md");
      expect(text).not.toContain("hidden-value");
      expect(text).toMatch(/^linked\n/);
    },
  );

  test("reads and runs what only its owner may", async () => {
    const { output, home, space } = openShell(engine);
    for (const folder of [
      join(home.workspace, "skills/a"),
      join(space, "skills/b"),
      join(space, "files/c"),
    ]) {
      putFile(join(folder, "run.sh"), "#!/bin/sh\necho ran");
      for (const path of [folder, join(folder, "run.sh")]) chmodSync(path, 0o700);
    }
    chmodSync(join(space, "MEMORY.md"), 0o600);
    const command = "shared/skills/a/run.sh; skills/b/run.sh; sh files/c/run.sh; cat MEMORY.md";
    for (const throwaway of [true, false])
      expect(await output(command, { throwaway })).toBe("ran\nran\nran\n- Tea\n");
    expect(await output("echo x >> shared/skills/a/run.sh && echo written")).not.toContain("written");
    expect(statSync(join(home.workspace, "skills/a")).mode & 0o027).toBe(0);
  });

  test("changes nothing outside files/", async () => {
    const { run, home, space } = openShell(engine);
    putFile(join(space, "files/a"), "a");
    const before = snapshot(home.root);
    for (const command of [
      "echo x >> MEMORY.md",
      "rm MEMORY.md",
      "mkdir skills",
      "cp files/a shared/AGENT.md",
    ])
      expect((await run(command)).exitCode, command).not.toBe(0);
    expect(snapshot(home.root)).toEqual(before);
  });

  test("sees nothing of the home, other spaces or Mull's environment", async () => {
    const { output, home, space } = openShell(engine);
    vi.stubEnv("SOME_KEY", "hidden-value");
    onTestFinished(() => void vi.unstubAllEnvs());
    putFile(home.envFile, "KEY=hidden-value");
    putFile(join(home.spaces, "ben/MEMORY.md"), "hidden-value");
    putFile(join(space, "files/a"), "");
    symlinkSync(home.envFile, join(space, "files/link"));
    symlinkSync(home.envFile, join(space, "link"));
    const text = await output(
      `cat ${home.envFile} ../ben/MEMORY.md files/link link; env; test -e /etc/passwd || echo no-accounts`,
      { env: { GIVEN: "yes" } },
    );
    expect(text).not.toContain("hidden-value");
    expect(text).toContain("GIVEN=yes");
    expect(text).toContain("no-accounts");
  });

  test("runs Python and JavaScript", async () => {
    const { output, space } = openShell(engine);
    putFile(join(space, "skills/a/a.py"), 'open("files/a", "w").write(open("MEMORY.md").read().upper())');
    putFile(
      join(space, "skills/a/a.js"),
      'console.log(require("fs").readFileSync("files/a", "utf8").trim())',
    );
    const node = engine === "bubblewrap" ? "node" : "js-exec";
    expect(await output(`python3 skills/a/a.py && ${node} skills/a/a.js`)).toBe("- TEA\n");
  });

  test("has a network only when given one, and never when throwaway", async () => {
    const { output } = openShell(engine);
    const server = createServer((_, response) => response.end("reached")).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    const get =
      engine === "bubblewrap"
        ? `node -e 'fetch("${url}").then(r => r.text()).then(console.log)'`
        : `curl -s ${url}`;
    expect(await output(get, { network: true })).toContain("reached");
    expect(await output(get)).not.toContain("reached");
    expect(await output(get, { network: true, throwaway: true })).not.toContain("reached");
  });

  test("shows a review its draft's edits, and keeps nothing that it writes", async () => {
    const { shell, workspace, home, space } = openShell(engine);
    for (const path of ["memory/old", "memory/kept", "files/data"]) putFile(join(space, path), `${path}\n`);
    const before = snapshot(space);
    const draft = workspace.draft("ana");
    draft.put("MEMORY.md", textFile("- Coffee\n"));
    draft.put("memory/old", undefined);
    draft.put("memory/new", textFile("new\n"));
    const { output } = await shell.run(draft, "echo more >> files/data; cat MEMORY.md memory/* files/data");
    expect(output).toBe("- Coffee\nmemory/kept\nnew\nfiles/data\nmore\n");
    expect(snapshot(space)).toEqual(before);
    expect(snapshot(home.staging)).toEqual({});
  });

  test("stops at the limits on time and output", async () => {
    const { run } = openShell(engine);
    expect((await run("sleep 100", { seconds: 1 })).exceeded).toBe("time");
    const flood = await run("for i in 1 2 3 4; do seq 90000; done");
    expect([flood.exceeded, flood.output.length]).toEqual(["output", 2 ** 20]);
  });

  test("stops at the limit on memory", async () => {
    const { run } = openShell(engine, { MULL_MAX_SHELL_MB: "300" });
    expect((await run("echo fits")).output).toBe("fits\n");
    const { output, exceeded } = await run(
      `python3 -c 'a = [b"x" * 10**7 for _ in range(60)]; print(len(a))'`,
    );
    expect(exceeded ?? output).toMatch(/memory/i);
  });

  test("says when the space is full, and lets it be tidied", async () => {
    const { run } = openShell(engine, { MULL_MAX_SPACE_MB: "1" });
    expect((await run("seq 90000 > files/a; cp files/a files/b; cp files/a files/c")).exceeded).toBe("disk");
    expect(await run("rm files/*")).toEqual({ output: "", exitCode: 0 });
  });

  test("an abort ends the command", async () => {
    const { run, space } = openShell(engine);
    const abort = new AbortController();
    const log = join(space, "files/log");
    const running = run("while true; do echo x >> files/log; sleep 0.02; done", { signal: abort.signal });
    await eventually(() => expect(existsSync(log)).toBe(true));
    abort.abort(new Error("stopped"));
    await expect(running).rejects.toThrow("stopped");
    const written = readFileSync(log, "utf8");
    await sleep(200);
    expect(readFileSync(log, "utf8")).toBe(written);
  });
}
