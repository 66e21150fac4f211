import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import * as fc from "fast-check";
import ssh2 from "ssh2";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../../src/base/config.ts";
import { HOUR } from "../../../src/base/time.ts";
import { SshHost } from "../../../src/tools/ssh/host.ts";
import { eventually, putFile } from "../../support/bot.ts";
import { newHome } from "../../support/mull.ts";
import { lingering, newKey, startSshd } from "./sshd.ts";

function hostWith(web: object) {
  const home = newHome();
  putFile(home.configFile, JSON.stringify({ ssh: { web } }));
  const host = new SshHost("web", loadConfig(home).ssh.web!, home.root);
  onTestFinished(() => host.close());
  return host;
}

const run = (host: SshHost, command: string, progress?: (text: string) => void) =>
  host.run(command, new AbortController().signal, progress);

test("commands share a connection until it has been idle", async () => {
  const sshd = await startSshd();
  const host = hostWith(sshd.host);
  expect(await Promise.all([run(host, "cat; echo é # note"), run(host, "echo no >&2; exit 3")])).toEqual([
    { outcome: "exit code 0", succeeded: true, output: "é\n" },
    { outcome: "exit code 3", succeeded: false, output: "no\n" },
  ]);
  host.closeIfIdle();
  const slow = run(host, "sleep 0.2 & wait");
  host.closeIfIdle(Date.now() + HOUR);
  expect((await slow).outcome).toBe("exit code 0");
  expect(sshd.logins()).toBe(1);

  host.closeIfIdle(Date.now() + HOUR);
  await eventually(() => expect(sshd.count("Disconnected from user")).toBe(1));
  await run(host, "true");
  expect(sshd.logins()).toBe(2);
});

test("a command arrives as it was written", async () => {
  const host = hostWith((await startSshd()).host);
  await fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(..."'\"\\$`;#!() \né") }), async (text) => {
      expect((await run(host, `cat <<'END'\n${text}\nEND`)).output).toBe(`${text}\n`);
    }),
    { seed: 1, numRuns: 25 },
  );
});

test("a job that was put in the background outlives its command", async () => {
  const sshd = await startSshd();
  await run(hostWith(sshd.host), `(sleep 0.5; touch ${sshd.path("done")}) >/dev/null 2>&1 &`);
  await eventually(() => expect(existsSync(sshd.path("done"))).toBe(true));
});

test("a missing or changed host key is refused before any login, with the one seen", async () => {
  const sshd = await startSshd();
  await expect(run(hostWith({ ...sshd.host, host_key: undefined }), "true")).rejects.toThrow(
    `has no pinned host key. It showed ${sshd.host.host_key}`,
  );
  const changed = await sshd.changeHostKey();
  const { message } = await run(hostWith(sshd.host), "true").catch((error) => error);
  for (const part of ["changed host key", changed, "ssh.web.host_key"]) expect(message).toContain(part);
  expect(sshd.logins()).toBe(0);
  const both = hostWith({ ...sshd.host, host_key: [sshd.host.host_key, `256 ${changed} web (ED25519)`] });
  expect((await run(both, "echo in")).output).toBe("in\n");
});

test("the limits on time and output end the remote command", async () => {
  const sshd = await startSshd();
  const { command, ended } = lingering(sshd);
  expect(await run(hostWith({ ...sshd.host, timeout_seconds: 1 }), command)).toEqual({
    outcome: "stopped after 1 s",
    succeeded: false,
    output: "started\n",
  });
  await ended();
  const { outcome, output } = await run(hostWith(sshd.host), "yes");
  expect(outcome).toBe("stopped after 1 MB of output");
  expect(output.length).toBeLessThan(1.1 * 2 ** 20);
});

test("a key's text and passphrase stay out of output, previews and errors", async () => {
  const passphrase = "correct-horse-battery";
  const sshd = await startSshd(passphrase);
  const key = readFileSync(sshd.path("id"), "utf8");
  writeFileSync(sshd.path("saved"), `\ufeff${key.replaceAll("\n", "\r\n")}`);
  const host = hostWith({ ...sshd.host, key_file: sshd.path("saved"), passphrase });
  const previews: string[] = [];
  const command = `cat ${sshd.path("id")}; printf correct-horse; sleep 0.2; echo -battery`;
  const { output } = await run(host, command, (text) => previews.push(text));
  expect(output).toMatch(/KEY-----\n\[redacted\]\n$/);
  expect(previews.at(-1)).toBe(output.trim());
  for (const secret of ["horse", key.split("\n")[3]]) expect(previews.join()).not.toContain(secret);

  newKey(sshd.path("other"));
  for (const [change, fault] of [
    [{ passphrase: "wrong" }, "passphrase is missing or wrong"],
    [{ key_file: key }, /^the key_file of web is missing, empty or not readable by Mull\.$/],
    [{ key_file: sshd.path("other") }, "refused the login"],
    [{ key_file: undefined, agent: sshd.path("no-agent") }, "refused the login"],
  ] as const)
    await expect(run(hostWith({ ...sshd.host, ...change }), "true")).rejects.toThrow(fault);
});

test("an agent can hold the key", async () => {
  const sshd = await startSshd();
  const agent = sshd.path("agent");
  const child = spawn("ssh-agent", ["-D", "-a", agent]);
  onTestFinished(() => void child.kill());
  const env = { PATH: process.env.PATH, SSH_AUTH_SOCK: agent };
  await eventually(() => execFileSync("ssh-add", [sshd.path("id")], { env, stdio: "ignore" }));
  expect((await run(hostWith({ ...sshd.host, key_file: undefined, agent }), "echo in")).output).toBe("in\n");
});

// OpenSSH checks passwords against the system's accounts, so this one uses the library's server.
test("a device with a password and no POSIX shell gets the bare command", async () => {
  const sshd = await startSshd();
  const password = "device-password";
  const server = new ssh2.Server({ hostKeys: [readFileSync(sshd.path("host"))] }, (client) => {
    client.on("authentication", (login) =>
      login.method === "password" && login.password === password ? login.accept() : login.reject(),
    );
    client.on("session", (open) =>
      open().on("exec", (accept, _, { command }) => {
        const stream = accept();
        stream.exit(0);
        stream.end(`${command}: ${password}`);
      }),
    );
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  const host = hostWith({ ...sshd.host, port, key_file: undefined, password, posix: false });
  expect((await run(host, "show config")).output).toBe("show config: [redacted]");
});

test.each([
  [{ host_key: "aa:bb" }, "host_key.0 must be a fingerprint"],
  [{ port: "ssh" }, "port must be a number"],
  [{ user: "" }, "user is missing"],
  [{ password: "" }, "needs `key_file`, `password` or `agent`"],
])("%j is refused in mull.yaml", (change, fault) => {
  expect(() => hostWith({ address: "127.0.0.1", user: "ana", password: "x", ...change })).toThrow(fault);
});
