import type { Client, ClientChannel } from "ssh2";
import { MB } from "../../base/bytes.ts";
import type { SshHostConfig } from "../../base/config/ssh.ts";
import { SECOND } from "../../base/time.ts";

const MOST_OUTPUT_BYTES = MB;
/** A command that is told to end gets this long, and is then killed. */
const GRACE_SECONDS = 2;
const CONFIRMATION_MS = (GRACE_SECONDS + 2) * SECOND;

export interface Execution {
  /** How it ended, such as "exit code 0". It holds no output. */
  outcome: string;
  /** It ran to its end, with exit code 0. */
  succeeded: boolean;
  /** Standard output and standard error together. */
  output: string;
}

/**
 * Ends the command's process group when the channel's input closes, and so also when Mull dies.
 * The protocol's own signal is not enough: servers may ignore it, and it cannot follow a lost connection.
 */
function supervised(command: string): string {
  const quoted = `'${command.replaceAll("'", "'\\''")}'`;
  const end = `trap '' TERM; kill -s TERM -- -$$; sleep ${GRACE_SECONDS}; kill -s KILL -- -$$`;
  return [
    "exec 3<&0 </dev/null",
    `(read -r mull_line <&3; ${end}) >/dev/null 2>&1 & mull_watcher=$!`,
    `(eval ${quoted}) 3<&-`,
    "mull_status=$?",
    "kill $mull_watcher 2>/dev/null",
    "exit $mull_status",
  ].join("; ");
}

/** Runs one command. Whatever happens, it resolves with what is known. */
export function execute(
  client: Client,
  command: string,
  { timeout_seconds, posix }: SshHostConfig,
  signal: AbortSignal,
  onOutput: (text: string) => void,
): Promise<Execution> {
  return new Promise((resolve) => {
    let channel: ClientChannel | undefined;
    let output = "";
    let bytes = 0;
    let stopped: string | undefined;
    let timer = setTimeout(() => stop(`stopped after ${timeout_seconds} s`), timeout_seconds * SECOND);
    const onAbort = (): void => stop("stopped on request");

    function finish(outcome: string, succeeded = false): void {
      clearTimeout(timer);
      signal.removeEventListener("abort", onAbort);
      resolve({ outcome, succeeded, output });
    }

    function endRemote(): void {
      if (!posix) channel?.signal("KILL");
      channel?.end();
    }

    function stop(reason: string): void {
      if (stopped) return;
      stopped = reason;
      clearTimeout(timer);
      endRemote();
      timer = setTimeout(() => {
        finish(`${reason}, but it may still be running`);
        channel?.close();
      }, CONFIRMATION_MS);
    }

    function take(text: string): void {
      if (stopped) return;
      output += text;
      bytes += Buffer.byteLength(text);
      onOutput(text);
      if (bytes > MOST_OUTPUT_BYTES) stop("stopped after 1 MB of output");
    }

    function watch(error: Error | undefined, opened: ClientChannel): void {
      if (error) {
        finish("the host did not confirm that it started");
        return;
      }
      channel = opened;
      for (const stream of [opened, opened.stderr]) stream.setEncoding("utf8").on("data", take);
      // A lost connection is reported by "close".
      opened.on("error", () => {});
      opened.on("close", (code?: number | null, signalName?: string) => {
        if (code === undefined) finish("the connection ended with no exit code, so the result is unknown");
        else if (stopped) finish(stopped);
        else finish(code === null ? `ended by ${signalName}` : `exit code ${code}`, code === 0);
      });
      if (stopped) endRemote();
    }

    signal.addEventListener("abort", onAbort);
    try {
      client.exec(posix ? supervised(command) : command, watch);
    } catch {
      finish("not run, because the connection had closed");
    }
  });
}
