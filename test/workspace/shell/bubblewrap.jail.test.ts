import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as pause } from "node:timers/promises";
import { expect, test } from "vitest";
import { textFile } from "../../../src/workspace/file.ts";
import { nodeMounts } from "../../../src/workspace/shell/system.ts";
import { eventually } from "../../support/bot.ts";
import { newFolder, newHome } from "../../support/mull.ts";
import { jailSuite, openShell } from "./suite.ts";

jailSuite("bubblewrap");

test("is not root, has no capabilities, and runs Mull's own Node", async () => {
  const text = await openShell("auto").output("id -u; grep CapEff /proc/self/status; node -v");
  expect(text).toMatch(new RegExp(`^[1-9]\\d*\nCapEff:\t0+\n${process.version}\n$`));
});

test("a Node brings along the libraries that lie beside it", () => {
  const loaded = ["linux-vdso.so.1", "/opt/env/bin/../lib/libnode.so.127", "/usr/lib/libc.so.6"];
  expect(nodeMounts("/opt/env/bin/node", loaded)).toEqual([
    { from: "/opt/env/bin/node", at: "/run/mull/bin/node" },
    { from: "/opt/env/lib/libnode.so.127", at: "/run/mull/lib/libnode.so.127" },
  ]);
  expect(nodeMounts("/usr/bin/node", loaded)).toHaveLength(1);
});

test("takes output for /dev/stderr, and does not wait for what is left running", async () => {
  const result = await openShell("bubblewrap").run("sleep 100 & echo warning > /dev/stderr");
  expect(result).toEqual({ output: "warning\n", exitCode: 0 });
});

test("limits the number of processes", async () => {
  const text = await openShell("bubblewrap").output(
    "sh -c 'for i in $(seq 300); do sleep 9 & done; echo all'",
  );
  expect(text).toMatch(/fork/i);
});

test("limits the memory of all processes together", async () => {
  const { run } = openShell("bubblewrap", { MULL_MAX_SHELL_MB: "200" });
  const hold = `python3 -c 'import time; a = b"x" * 120_000_000; time.sleep(9)'`;
  expect((await run(`${hold} & ${hold}; wait`)).exceeded).toBe("memory");
});

test("limits the size of a file and of /tmp", async () => {
  const { output } = openShell("bubblewrap", { MULL_MAX_SPACE_MB: "1" });
  expect(await output("head -c 2M /dev/zero > files/a; df -h /tmp")).toMatch(/size limit.*256M/s);
});

test("hides a home that lies among the system's programs", async () => {
  const home = newHome();
  const { output } = openShell("bubblewrap", {}, home);
  expect(await output("ls /usr/share")).not.toBe("");
  home.root = "/usr/share";
  expect(await output("ls /usr/share")).toBe("");
});

test("a write stays in the space while a script swaps its folder for a link", async () => {
  const { run, workspace, space } = openShell("bubblewrap");
  const outside = newFolder();
  const swap = `import os, ctypes
os.mkdir("files/a"); os.symlink("${outside}", "files/b")
exchange = ctypes.CDLL(None).renameat2
while True: exchange(-100, b"files/a", -100, b"files/b", 2)`;
  const abort = new AbortController();
  const running = run(`python3 -c '${swap}'`, { signal: abort.signal }).catch(() => {});
  await eventually(() => expect(existsSync(join(space, "files/b"))).toBe(true));
  for (let written = 0; written < 100; await pause()) {
    try {
      workspace.write("ana", "files/a/note", textFile("x"));
      written++;
    } catch (error) {
      expect(String(error)).toContain("symbolic link");
    }
  }
  abort.abort();
  await running;
  expect(readdirSync(outside)).toEqual([]);
});
