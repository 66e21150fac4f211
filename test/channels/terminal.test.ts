import { readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTerminalChannel } from "../../src/channels/terminal/channel.ts";
import { formatTail } from "../../src/channels/terminal/format.ts";
import type { InboundContent, Outgoing } from "../../src/chat/channel.ts";
import { eventually } from "../support/bot.ts";

const local = { chat: "local" };

/** What is left on a wide screen after the cursor movements that readline uses. */
function onScreen(written: string): string {
  const rows = [""];
  let [row, column] = [0, 0];
  for (const [piece, count, command] of written.matchAll(/\p{Cc}\[\??([\d;]*)([a-zA-Z])|./gsu)) {
    if (command === "A") row -= Number(count);
    else if (command === "G") column = Number(count) - 1;
    else if (command === "J") rows.splice(row, rows.length, rows[row]!.slice(0, column));
    else if (piece === "\r") column = 0;
    else if (piece === "\n") [row, column] = [row + 1, 0];
    else if (!command) rows[row] = rows[row]!.slice(0, column) + piece + rows[row]!.slice(++column);
    rows[row] ??= "";
  }
  return rows.join("\n").trimEnd();
}

async function setUp(isTTY: boolean, noColour = "") {
  vi.stubEnv("TERM", "xterm");
  vi.stubEnv("NO_COLOR", noColour);
  const input = Object.assign(new PassThrough(), { isTTY });
  const output = Object.assign(new PassThrough(), { isTTY, columns: 80, rows: 24 });
  let written = "";
  output.on("data", (chunk) => {
    written += chunk;
  });
  const channel = createTerminalChannel({ input, output });
  const contents: InboundContent[] = [];
  await channel.start({
    commands: [],
    async receive(events) {
      await sleep(2);
      contents.push(...events.map((event) => event.content));
    },
  });
  onTestFinished(() => channel.stop());
  const send = async (message: Outgoing) => {
    for (const part of channel.parts(local, message)) await part("nonce");
  };
  return { input, channel, contents, send, written: () => written };
}

test("piped lines are all stored before it closes, and the reply still prints, once", async () => {
  const { input, channel, contents, send, written } = await setUp(false);
  input.end("\ufeffhi\r\n\r\nlast");
  await channel.closed;
  expect(contents).toMatchObject([{ text: "hi" }, { text: "last" }]);
  const preview = channel.preview(local);
  preview.text("Hello");
  preview.end();
  await send({ text: "**Hello** [you](https://example.test)\n> a\n> b" });
  expect(written()).toBe("Hello you (https://example.test)\n│ a\n│ b\n\n");
});

test.each(["\x03", "\x04", "/exit\rignored\r"])("%j closes it", async (keys) => {
  const { input, channel, contents } = await setUp(true);
  input.write(`hi\r${keys}`);
  await channel.closed;
  expect(contents).toMatchObject([{ text: "hi" }]);
});

test("the reply replaces its stream, around a note and a half-typed line", async () => {
  const { input, channel, send, written } = await setUp(true);
  const preview = channel.preview(local);
  preview.text("One\nTwo");
  await eventually(() => expect(onScreen(written())).toBe("One\nTwo\n\n>"));
  input.write("first\rhalf");
  await send({ text: "A note" });
  expect(onScreen(written())).toBe("> first\n\nA note\n\nOne\nTwo\n\n> half");
  preview.end();
  await send({ text: "One\nTwo\nSaved #8" });
  expect(onScreen(written())).toBe("> first\n\nA note\n\nOne\nTwo\nSaved #8\n\n> half");
});

test("a stream taller than the window shows its end", () => {
  expect(formatTail("one\ntwo\nthree\nfour", false, 2, 80)).toBe("three\nfour");
});

test("a pasted text of several lines is one message", async () => {
  const { input, channel, contents } = await setUp(true);
  input.end("see: \x1b[200~a\r\r\tb\x1b[201~!\r");
  await channel.closed;
  expect(contents).toEqual([{ kind: "message", text: "see: a\n\n\tb!" }]);
});

test("buttons are numbered choices", async () => {
  const { input, channel, contents, send, written } = await setUp(false);
  await send({
    text: "Learned #1",
    buttons: ["Undo", "Diff"].map((label) => ({ label, data: `${label}:1` })),
  });
  input.end("/2\n/3\n");
  await channel.closed;
  expect(written()).toMatch(/\[1\] Undo {2}\[2\] Diff.*no choice \/3/s);
  expect(contents).toEqual([{ kind: "button", data: "Diff:1" }]);
});

test("a model's escape sequences never reach the terminal", async () => {
  const { send, written } = await setUp(false);
  await send({ text: "a\x1b[2Jb\x1b]52;c;aGk=\x07c&#27;[1md\x9b\be" });
  expect(written()).toBe("abcde\n\n");
});

test.each([
  ["", true],
  ["1", false],
])("NO_COLOR=%j gives colour: %s", async (noColour, coloured) => {
  const { send, written } = await setUp(true, noColour);
  await send({ text: "**bold**" });
  expect(written().includes("\x1b[1mbold")).toBe(coloured);
});

test("a file is saved in a private folder, whatever its name", async () => {
  const { send, written } = await setUp(false);
  await send({ text: "", files: [{ name: "../report.txt", bytes: Buffer.from("hi") }] });
  const path = /File: (.*)/.exec(written())![1]!;
  expect(basename(dirname(path))).toMatch(/^mull-/);
  onTestFinished(() => rmSync(dirname(path), { recursive: true }));
  expect(readFileSync(path, "utf8")).toBe("hi");
  expect(statSync(dirname(path)).mode & 0o777).toBe(0o700);
});

test("a redraw starts from the prompt's first row after pasted text has wrapped", async () => {
  const { input, channel, written } = await setUp(true);
  input.write("x".repeat(100));
  await eventually(() => expect(written()).toContain("x".repeat(100)));
  const before = written().length;
  channel.preview(local).end();
  expect(written().slice(before, before + 4)).toBe("\x1b[1A");
});
