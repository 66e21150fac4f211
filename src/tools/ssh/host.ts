import { homedir } from "node:os";
import { resolve } from "node:path";
import { TimeoutStrategy, timeout } from "cockatiel";
import type { Client } from "ssh2";
import type { SshHostConfig } from "../../base/config/ssh.ts";
import { UserError } from "../../base/errors.ts";
import { readOperatorFile } from "../../base/settings.ts";
import { MINUTE } from "../../base/time.ts";
import { redactSpellings } from "../spellings.ts";
import { connect } from "./connect.ts";
import { type Execution, execute } from "./execute.ts";

const IDLE_MS = 5 * MINUTE;
const PREVIEW_CHARS = 1500;
const PREVIEW_LINES = 15;

/** Keeps one connection to a machine while it is in use, and keeps its credentials out of what comes back. */
export class SshHost {
  private connection: Promise<Client> | undefined;
  private keyLines: string[] = [];
  private commands = 0;
  private usedAt = 0;
  readonly name: string;
  readonly config: SshHostConfig;
  private readonly folder: string;

  constructor(name: string, config: SshHostConfig, folder: string) {
    this.name = name;
    this.config = config;
    this.folder = folder;
  }

  allows(command: string): boolean {
    return this.config.allow.includes(command);
  }

  /** Throws only if the command was not sent. */
  async run(command: string, signal: AbortSignal, progress?: (text: string) => void): Promise<Execution> {
    this.commands++;
    try {
      signal.throwIfAborted();
      // The login has a shorter limit of its own. This lets one caller leave while others wait on.
      const client = await timeout(MINUTE, TimeoutStrategy.Aggressive).execute(() => this.open(), signal);
      signal.throwIfAborted();
      let latest = "";
      const execution = await execute(client, command, this.config, signal, (text) => {
        latest = this.withoutCredentials(latest + text).slice(-PREVIEW_CHARS);
        // An unfinished line may end in half a credential.
        const lines = latest.split(/\r?\n|\r/).slice(-PREVIEW_LINES - 1, -1);
        if (lines.length > 0) progress?.(lines.join("\n"));
      });
      return { ...execution, output: this.withoutCredentials(execution.output) };
    } finally {
      this.commands--;
      this.usedAt = Date.now();
    }
  }

  closeIfIdle(now: number = Date.now()): void {
    if (this.commands === 0 && now - this.usedAt >= IDLE_MS) this.close();
  }

  close(): void {
    this.connection?.then(
      (client) => client.end(),
      () => {},
    );
    this.connection = undefined;
  }

  private open(): Promise<Client> {
    if (this.connection) return this.connection;
    const forget = (): void => {
      if (this.connection === connection) this.connection = undefined;
    };
    const connection = connect(this.name, this.config, this.readKey(), forget);
    connection.catch(forget);
    this.connection = connection;
    return connection;
  }

  private readKey(): string | undefined {
    const { key_file } = this.config;
    if (!key_file) return undefined;
    const path = resolve(this.folder, key_file.replace(/^~(?=\/)/, homedir));
    let key = "";
    try {
      key = readOperatorFile(path).trim();
    } catch {
      // The error would quote the setting, which may be a key pasted in by mistake.
    }
    if (!key) throw new UserError(`the key_file of ${this.name} is missing, empty or not readable by Mull.`);
    this.keyLines = key.split(/\r?\n/).filter((line) => line.length >= 16 && !line.startsWith("-----"));
    return key;
  }

  private withoutCredentials(text: string): string {
    const { password = "", passphrase = "" } = this.config;
    return redactSpellings(text, [...this.keyLines, password, passphrase]);
  }
}
