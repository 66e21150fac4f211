import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { MB } from "../../../src/base/bytes.ts";
import { silentLog } from "../../../src/base/log.ts";
import { loadSettings } from "../../../src/base/settings.ts";
import { permittedAddresses } from "../../../src/tools/web/addresses.ts";
import { textFile } from "../../../src/workspace/file.ts";
import { type Engine, Shell, type ShellOptions } from "../../../src/workspace/shell/shell.ts";
import { prepareHome, Workspace } from "../../../src/workspace/workspace.ts";
import { ANA, call, eventually, putFile, resultsIn, snapshot, startBot, steps } from "../../support/bot.ts";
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

/** A server on loopback that repeats each request or redirects it, and the reach of a command that is allowed it. */
export async function serve(tls?: { key: Buffer; cert: Buffer }) {
  const server = (tls ? createSecureServer(tls) : createServer()).listen(0, "127.0.0.1");
  let connections = 0;
  server.on("connection", () => connections++);
  server.on("request", async (request, response) => {
    const [, location] = request.url!.split("?to=");
    if (location) response.writeHead(302, { location }).end();
    else response.end(`${request.method} ${request.url} ${await text(request)}`);
  });
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url: `${tls ? "https" : "http"}://${host}`,
    reach: (url: URL) => permittedAddresses(url, [host]),
    connections: () => connections,
  };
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
    const { url, reach } = await serve();
    expect(await output(`curl -s -d sent ${url}/a?b`, { reach })).toBe("POST /a?b sent");
    expect(await output(`curl -s ${url}`)).not.toContain("GET");
    expect(await output(`curl -s ${url}`, { reach, throwaway: true })).not.toContain("GET");
  });

  test("reaches no local address that the operator has not allowed, by name or by redirect either", async () => {
    const { run } = openShell(engine);
    const [open, closed] = [await serve(), await serve()];
    const byName = closed.url.replace("127.0.0.1", "localhost");
    const { output, refusals } = await run(
      [
        `curl -sL ${open.url}/?to=${open.url}/moved`,
        `curl -sL ${open.url}/?to=${closed.url}`,
        `curl -s ${closed.url}`,
        `curl -s --noproxy '*' ${closed.url}`,
        `curl -s ${byName.replace("http", "https")}`,
      ].join("; "),
      { reach: open.reach },
    );
    expect(output).toContain("GET /moved");
    expect(closed.connections()).toBe(0);
    expect(refusals).toEqual(
      [closed.url, byName].map((url) => expect.stringContaining(`${new URL(url).host} is a private`)),
    );
  });

  test("sees neither the trash nor a clone's .git", async () => {
    const { output, home, space } = openShell(engine);
    const clones = ["skills", "skills/group/a", "knowledge/handbook"];
    for (const clone of clones) putFile(join(home.workspace, clone, ".git/config"), "hidden-value");
    putFile(join(home.workspace, "skills/group/a/SKILL.md"), "shown");
    for (const path of [".trash/a", "skills/b/.git/config"]) putFile(join(space, path), "hidden-value");
    const paths = [...clones.map((clone) => `shared/${clone}`), "skills/b"].map((at) => `${at}/.git/config`);
    const text = await output(`cat shared/skills/group/a/SKILL.md ${paths.join(" ")} .trash/a`);
    expect(text).toContain("shown");
    expect(text).not.toContain("hidden-value");
    expect(await output("ls -a")).not.toContain("trash");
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

  test.each([
    ["one file", "while true; do cat files/old >> files/new; done"],
    ["an old file", "while true; do seq 50000 >> files/old; done"],
    ["many small files", "i=0; while true; do i=$((i+1)); echo x > files/$i; done"],
    ["many folders", "i=0; while true; do i=$((i+1)); mkdir -p files/new/$i/a; done"],
    ["a quick command", "cp files/old files/a; cp files/old files/b; cp files/old files/c"],
  ])("takes back what fills the space in %s, and keeps the rest", async (_, flood) => {
    const { run, space } = openShell(engine, { MULL_MAX_SPACE_MB: "1" });
    putFile(join(space, "files/old"), "old\n".repeat(75_000));
    putFile(join(space, "files/here"), "moved");
    const { "files/here": moved, ...before } = snapshot(space);
    const result = await run(`mv files/here files/there; seq 5000 > files/result; ${flood}`);
    expect(result.exceeded).toBe("disk");
    expect(snapshot(space)).toEqual({
      ...before,
      "files/there": moved,
      "files/result": expect.stringMatching(/5000\n$/),
    });
  });

  test("a space that is too full can be edited and tidied, and takes nothing more", async () => {
    const { run, space } = openShell(engine, { MULL_MAX_SPACE_MB: "1" });
    putFile(join(space, "files/large"), Buffer.alloc(2 * MB));
    putFile(join(space, "files/note"), `${"a".repeat(4090)}end`);
    const { takenBack } = await run("sed -i 's/^/a new start/' files/note; echo x > files/more");
    expect(takenBack).toEqual({ removed: ["files/more"], cut: [] });
    expect(readFileSync(join(space, "files/note"), "utf8")).toMatch(/^a new start.*end/);
    expect(await run("rm files/*")).toEqual({ output: "", exitCode: 0 });
  });

  test("in a chat, the model is told what was refused and what was taken back", async () => {
    const [open, closed] = [await serve(), await serve()];
    const limits = { MULL_MAX_SPACE_MB: "1", MULL_FETCH_ALLOW: new URL(open.url).host };
    const bot = await startBot({ MULL_SHELL: engine, ...limits });
    const flood = "while true; do seq 90000 >> files/big; done";
    bot.chat = steps(
      call("bash", { command: `curl -s ${open.url}; curl -s ${closed.url}`, network: true }),
      call("bash", { command: flood }),
    );
    bot.telegram.press(ANA, await bot.ask("go", "the network"), "Allow");
    await bot.telegram.next(ANA, "Done.");
    expect(resultsIn(bot.chats().at(-1)!)).toEqual([
      expect.stringMatching(/Not connected: .* is a private or local address.*GET \//s),
      expect.stringMatching(/Stopped: it needs more room.*\nRemoved to make room: .*files\/big/),
    ]);
    expect(closed.connections()).toBe(0);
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
