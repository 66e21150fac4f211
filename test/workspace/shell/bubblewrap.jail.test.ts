import { execFileSync } from "node:child_process";
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as pause } from "node:timers/promises";
import { expect, test } from "vitest";
import { textFile } from "../../../src/workspace/file.ts";
import { nodeMounts } from "../../../src/workspace/shell/system.ts";
import { eventually, putFile } from "../../support/bot.ts";
import { newFolder, newHome } from "../../support/mull.ts";
import { jailSuite, openShell, serve } from "./suite.ts";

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
  expect(await output("head -c 4G /dev/zero > files/a; df -h /tmp")).toMatch(/size limit.*256M/s);
  const roomy = openShell("bubblewrap");
  expect(await roomy.output("head -c 4G /dev/zero > /tmp/a")).toContain("No space left");
  expect(await roomy.output("ls /tmp")).toBe("");
});

test.each([
  ["sparse files", "for i in 1 2 3; do truncate -s 900K files/$i; done"],
  ["reserved blocks", "touch files/a; fallocate --keep-size -l 3M files/a"],
  ["names that are not UTF-8", "for i in 1 2 3; do head -c 900K /dev/zero > files/$'\\xe9'$i; done"],
  [
    "a locked folder",
    "mkdir files/a; for i in 1 2; do head -c 900K /dev/zero > files/a/$i; done; chmod 0 files/a",
  ],
  ["deep folders", `cd files; for i in $(seq 30); do mkdir ${"a".repeat(200)}; cd a*; done; seq 9 > b`],
])("takes back %s", async (_, command) => {
  const { run, space } = openShell("bubblewrap", { MULL_MAX_SPACE_MB: "1" });
  expect((await run(command)).exceeded).toBe("disk");
  expect(readdirSync(join(space, "files"))).toEqual([]);
});

test("takes back the file that was half written, and not a larger one that fitted", async () => {
  const { run, space } = openShell("bubblewrap", { MULL_MAX_SPACE_MB: "1" });
  await run("head -c 800K /dev/zero > files/a; sleep 0.02; head -c 300K /dev/zero > files/b; sleep 100");
  expect(readdirSync(join(space, "files"))).toEqual(["a"]);
  expect((await run("truncate -s 4G files/c")).exceeded).toBe("disk");
});

test("rewrites a file that is larger than the room left, also while the trash holds a link to it", async () => {
  const { run, space } = openShell("bubblewrap", { MULL_MAX_SPACE_MB: "1" });
  putFile(join(space, "files/a"), "b\na\n".repeat(200_000));
  mkdirSync(join(space, ".trash"));
  linkSync(join(space, "files/a"), join(space, ".trash/a"));
  expect(await run("sort -o files/a files/a; wc -c < files/a")).toEqual({ output: "800000\n", exitCode: 0 });
});

test("curl, Python and Node speak HTTPS through the proxy, and a command gets no line to Mull", async () => {
  const { output, space } = openShell("bubblewrap");
  const [key, cert] = [join(newFolder(), "key"), join(space, "ca.pem")];
  const subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  const request = `req -x509 -newkey ed25519 -nodes ${subject} -keyout ${key} -out ${cert}`;
  execFileSync("openssl", request.split(" "), { stdio: "ignore" });
  const { url, reach } = await serve({ key: readFileSync(key), cert: readFileSync(cert) });
  const commands = [
    `curl -sS --cacert ca.pem ${url}/curl`,
    `SSL_CERT_FILE=ca.pem python3 -c 'import urllib.request as r; print(r.urlopen("${url}/python").read().decode())'`,
    `NODE_EXTRA_CA_CERTS=ca.pem node -e 'fetch("${url}/fetch").then(r => r.text()).then(console.log)'`,
    `NODE_EXTRA_CA_CERTS=ca.pem node -e 'https.get("${url}/https", r => r.pipe(process.stdout))'`,
    "ls /proc/*/fd/5 2> /dev/null",
  ];
  expect(await output(commands.join("; "), { reach })).toBe(
    "GET /curl GET /python \nGET /fetch \nGET /https ",
  );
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
