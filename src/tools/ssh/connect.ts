import { hash } from "node:crypto";
import type { Client } from "ssh2";
import type { SshHostConfig } from "../../base/config/ssh.ts";
import { UserError } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";

const CONNECT_MS = 15 * SECOND;
const KEEPALIVE_MS = 15 * SECOND;

type Fault = Error & { level?: string; code?: string };

/** Logs in, once the host has shown a pinned key. Every failure is a UserError in Mull's own words. */
export async function connect(
  name: string,
  config: SshHostConfig,
  privateKey: string | undefined,
  onClose: () => void,
): Promise<Client> {
  const { default: ssh2 } = await import("ssh2");
  const { address, port, user, host_key, password, passphrase, agent } = config;
  const client = new ssh2.Client();
  let unpinned: string | undefined;

  return new Promise((resolve, reject) => {
    const fail = (reason: string): void => reject(new UserError(`${name} ${reason}. Nothing was run.`));
    client.on("ready", () => resolve(client.setNoDelay(true)));
    client.on("error", (fault: Fault) => {
      // The library goes on to the next way of logging in.
      if (fault.level === "agent") return;
      fail(unpinned ? keyRefusal(name, config, unpinned) : explain(fault));
      client.destroy();
    });
    client.on("close", () => {
      fail("closed the connection");
      onClose();
    });
    try {
      client.connect({
        ...{ host: address, port, username: user, privateKey, passphrase, password, agent },
        readyTimeout: CONNECT_MS,
        keepaliveInterval: KEEPALIVE_MS,
        hostVerifier(key: Buffer) {
          const seen = `SHA256:${hash("sha256", key, "base64").replace(/=+$/, "")}`;
          if (!host_key.includes(seen)) unpinned = seen;
          return unpinned === undefined;
        },
      });
    } catch {
      fail("has a key_file that is not a private key, or its passphrase is missing or wrong");
    }
  });
}

function keyRefusal(name: string, { host_key }: SshHostConfig, seen: string): string {
  const fault =
    host_key.length === 0
      ? "has no pinned host key"
      : "has a changed host key: it was reinstalled, or another machine is answering in its place";
  return `${fault}. It showed ${seen}. If \`ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub\` on that machine prints the same, the operator can set ssh.${name}.host_key to it in mull.yaml and restart Mull`;
}

function explain({ level, code }: Fault): string {
  if (level === "client-authentication")
    return "refused the login. Check its user, and its key_file, password or agent, in mull.yaml";
  if (level === "client-timeout") return "did not answer in time";
  if (level === "client-socket" || level === "client-dns")
    return `cannot be reached (${code ?? "network error"}). Check its address and port in mull.yaml`;
  return "did not complete the SSH handshake. Check its port in mull.yaml";
}
