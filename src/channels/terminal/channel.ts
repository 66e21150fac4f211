import { randomUUID } from "node:crypto";
import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import type {
  Button,
  Channel,
  ChannelHost,
  InboundContent,
  Outgoing,
  OutgoingFile,
  Part,
  Preview,
} from "../../chat/channel.ts";
import { literal } from "../../text/strings.ts";
import { formatForTerminal, formatTail, paint, printable } from "./format.ts";
import { isInteractive, openScreen, type Screen, type Streams } from "./screen.ts";

const REDRAW_EVERY_MS = 50;
/** How long a finished run's preview waits for the reply that replaces it, so that the text does not blink. */
const LINGER_MS = 500;
const ROWS_FOR_TYPING = 6;

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no name.
    return "local";
  }
}

/** Each file gets a new folder that only this user can open. */
async function save({ name, bytes }: OutgoingFile): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "mull-"));
  const path = join(folder, printable(name).replace(/[/\\\n\t]|^\.{0,2}$/g, "_"));
  await writeFile(path, bytes, { mode: 0o600 });
  return path;
}

/** `closed` resolves when the person has left and all that they entered is stored. Output works until `stop`. */
export function createTerminalChannel(streams: Streams): Channel & { closed: Promise<void> } {
  const { output } = streams;
  const colour = Boolean(output.isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  const sender = { id: "local", name: userName() };
  let screen: Screen | undefined;
  let state: "reading" | "left" | "stopped" = "reading";
  let choices: Button[] = [];
  let lingering: NodeJS.Timeout | undefined;
  let stored = Promise.resolve();
  const { promise: closed, resolve: markClosed } = Promise.withResolvers<void>();

  function dropLingeringPreview(): void {
    if (lingering) screen?.show("");
    clearTimeout(lingering);
    lingering = undefined;
  }

  function print(text: string): void {
    dropLingeringPreview();
    if (screen) screen.print(text);
    else output.write(`${text}\n\n`);
  }

  function hand(host: ChannelHost, content: InboundContent): void {
    stored = stored
      .then(() => host.receive([{ id: randomUUID(), address: { chat: "local" }, sender, content }]))
      .catch((error) => print(`That was not stored, so send it again: ${printable(messageOf(error))}`));
  }

  function enter(host: ChannelHost, entry: string): void {
    const text = entry.trim();
    if (!text || state !== "reading") return;
    const choice = choices[Number(text.slice(1)) - 1];
    if (text.toLowerCase() === "/exit") screen?.close();
    else if (!/^\/\d+$/.test(text)) hand(host, { kind: "message", text });
    else if (choice) hand(host, { kind: "button", data: choice.data });
    else print(`There is no choice ${text}.`);
  }

  function printText({ text, buttons = [] }: Outgoing): void {
    const lines = [formatForTerminal(text, colour)];
    if (buttons.length > 0) {
      choices = buttons;
      const labels = buttons.map(({ label }, index) => `[${index + 1}] ${printable(label)}`);
      const hint = `(type ${buttons.map((_, index) => `/${index + 1}`).join(" or ")})`;
      lines.push([...labels, paint(hint, colour, "dim")].join("  "));
    }
    print(lines.filter(Boolean).join("\n"));
  }

  function part(deliver: () => unknown): Part {
    return async () => {
      if (state === "stopped") throw new Error("The terminal is closed.");
      await deliver();
      return randomUUID();
    };
  }

  /** Streams into passing text, which the reply replaces. A pipe cannot take text back, and gets only the reply. */
  function preview(): Preview {
    if (!isInteractive(streams)) return { text(): void {}, progress(): void {}, end(): void {} };
    let latest = "";
    let redraw: NodeJS.Timeout | undefined;
    function draw(): void {
      redraw = undefined;
      const rows = Math.max(1, (output.rows || 24) - ROWS_FOR_TYPING);
      screen?.show(formatTail(latest, colour, rows, output.columns || 80) || paint("…", colour, "dim"));
    }
    dropLingeringPreview();
    draw();
    return {
      progress(line): void {
        latest = literal(line);
        redraw ??= setTimeout(draw, REDRAW_EVERY_MS);
      },
      text(markdown): void {
        latest = markdown;
        redraw ??= setTimeout(draw, REDRAW_EVERY_MS).unref();
      },
      end(): void {
        clearTimeout(redraw);
        lingering ??= setTimeout(dropLingeringPreview, LINGER_MS).unref();
      },
    };
  }

  return {
    name: "terminal",
    closed,
    async start(host): Promise<string> {
      const leave = (): void => {
        if (state === "reading") state = "left";
        markClosed(stored);
      };
      screen = openScreen(streams, (entry) => enter(host, entry), leave);
      // Such as a pipe whose reader has gone.
      output.on("error", () => screen?.close());
      return "Type /help for commands, and /exit or Ctrl-D to leave.";
    },
    async stop(): Promise<void> {
      state = "stopped";
      screen?.close();
      markClosed(stored);
      await closed;
    },
    parts: (_, message) => [
      ...(message.text.trim() || message.buttons?.length ? [part(() => printText(message))] : []),
      ...(message.files ?? []).map((file) => part(async () => print(`File: ${await save(file)}`))),
    ],
    preview,
    health: () => (state === "reading" ? { ok: true } : { ok: false, reason: "Input has ended." }),
  };
}
