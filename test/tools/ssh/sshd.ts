import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { eventually } from "../../support/bot.ts";
import { newFolder } from "../../support/mull.ts";

/** Returns its fingerprint, as OpenSSH works it out. */
export function newKey(path: string, passphrase = "") {
  rmSync(path, { force: true });
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", path]);
  return execFileSync("ssh-keygen", ["-lf", `${path}.pub`], { encoding: "utf8" }).split(" ")[1]!;
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** OpenSSH's server on loopback, which lets the current user in with a new key. */
export async function startSshd(passphrase = "") {
  const folder = newFolder();
  const path = (name: string) => join(folder, name);
  const port = await freePort();
  newKey(path("id"), passphrase);
  const fingerprint = newKey(path("host"));
  writeFileSync(
    path("config"),
    `ListenAddress 127.0.0.1:${port}
HostKey ${path("host")}
AuthorizedKeysFile ${path("id.pub")}
SetEnv HOME=${folder}
PidFile none
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
`,
  );
  if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true });
  const child = spawn("/usr/sbin/sshd", ["-D", "-e", "-f", path("config")]);
  onTestFinished(() => void child.kill());
  let log = "";
  child.stderr.on("data", (chunk) => {
    log += chunk;
  });
  const count = (text: string) => log.split(text).length - 1;
  await eventually(() => expect(log).toContain("Server listening"));

  return {
    path,
    count,
    logins: () => count("Accepted publickey"),
    host: {
      address: "127.0.0.1",
      port,
      user: userInfo().username,
      host_key: fingerprint,
      key_file: path("id"),
    },
    async changeHostKey() {
      const changed = newKey(path("host"));
      child.kill("SIGHUP");
      await eventually(() => expect(count("Server listening")).toBe(2));
      return changed;
    },
  };
}

export type Sshd = Awaited<ReturnType<typeof startSshd>>;

/** A command that starts a child which would outlast the test, and a wait for that child's end. */
export function lingering({ path }: Sshd) {
  const lock = path("lock");
  return {
    command: `flock ${lock} sh -c 'trap "" TERM; echo started; sleep 60'; echo finished`,
    ended: () => eventually(() => execFileSync("flock", ["-n", lock, "true"])),
  };
}
