import { setTimeout as sleep } from "node:timers/promises";
import { styleText } from "node:util";
import { formatForTerminal } from "../../channels/terminal/format.ts";
import type { Outgoing } from "../../chat/channel.ts";

const { stdout } = process;
const colour = Boolean(stdout.isTTY && stdout.hasColors());
const MS = { key: 14, beforeAnswer: 250, toRead: 800 };

function paint(style: Parameters<typeof styleText>[0], text: string): string {
  return colour ? styleText(style, text, { validateStream: false }) : text;
}

const BAR = paint("gray", "│");

/** Only a person who is watching needs time. */
async function pause(ms: number): Promise<void> {
  if (stdout.isTTY) await sleep(ms);
}

function print(...lines: string[]): void {
  for (const line of lines) console.log(line ? `${BAR}  ${line}` : BAR);
}

/** The formatter shows all code alike, and a diff reads better in its usual colours. */
function paintDiffs(markdown: string): string {
  const pieces = markdown.split(/^```diff\n(.*?)\n```$/ms).map((piece, index) => {
    if (index % 2 === 0) return formatForTerminal(piece, colour);
    return piece.replace(/^.+/gm, (line) =>
      paint(/^\+(?!\+)/.test(line) ? "green" : /^-(?!-)/.test(line) ? "red" : "gray", line),
    );
  });
  return pieces.filter(Boolean).join("\n");
}

export function opening(title: string, lines: string[]): void {
  console.log(`\n${paint("gray", "┌")}  ${paint("inverse", ` ${title} `)}`);
  print("", ...lines);
}

export async function step(title: string, aside?: string): Promise<void> {
  print("");
  console.log(`${paint("cyan", "◆")}  ${paint("bold", title)}${aside ? paint("gray", ` (${aside})`) : ""}`);
  await pause(MS.toRead);
}

export async function person(text: string): Promise<void> {
  print("");
  stdout.write(`${BAR}  ${paint(["bold", "yellow"], "You ")}  `);
  for (const character of text) {
    stdout.write(character);
    await pause(MS.key);
  }
  stdout.write("\n");
  await pause(MS.beforeAnswer);
}

export async function mull({ text, buttons = [] }: Outgoing): Promise<void> {
  const [first, ...rest] = paintDiffs(text).split("\n");
  if (buttons.length > 0) rest.push(buttons.map(({ label }) => paint("cyan", `[${label}]`)).join(" "));
  print(
    "",
    `${paint(["bold", "magenta"], "Mull")}  ${first}`,
    ...rest.map((line) => line && `      ${line}`),
  );
  await pause(MS.toRead + 200 * rest.length);
}

export function facts(values: Record<string, string>): void {
  print("", ...Object.entries(values).map(([name, value]) => `${name.padEnd(16)} ${value}`));
}

export function success(text: string): void {
  print("", paint("green", `✓ ${text}`));
}

export function closing(text: string): void {
  print("");
  console.log(`${paint("gray", "└")}  ${text}\n`);
}
