import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { parse } from "dotenv";
import { UserError } from "../base/errors.ts";
import { decodeText } from "../text/encoding.ts";

/** A whole assignment with its line ending. A quoted value may span lines. */
const ASSIGNMENT =
  /^([ \t]*(?:export[ \t]+)?)([\w.-]+)(?:[ \t]*=|:[ \t])[ \t]*(?:(["'`])(?:\\\3|(?!\3)[\s\S])*\3(?=[ \t]*(?:#|$)))?.*(?:\r?\n)?/gm;

function assignment(name: string, value: string): string {
  const quotes = /^[\w.:/@+=-]*$/.test(value)
    ? [""]
    : ["'", '"', "`"].filter((mark) => !value.includes(mark));
  const line = quotes.map((mark) => `${name}=${mark}${value}${mark}`).find((it) => parse(it)[name] === value);
  if (!line) throw new UserError(`${name} cannot be written to a .env file. Set it in the environment.`);
  return line;
}

/** Sets each value where it stands or else at the end, and removes the undefined ones. Other lines stay. */
export function withValues(text: string, values: Record<string, string | undefined>): string {
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const unwritten = new Set(Object.keys(values));
  const write = (name: string, prefix = ""): string => {
    const value = values[name];
    return unwritten.delete(name) && value !== undefined ? prefix + assignment(name, value) + newline : "";
  };
  const kept = text.replace(ASSIGNMENT, (line, prefix: string, name: string) =>
    Object.hasOwn(values, name.toUpperCase()) ? write(name.toUpperCase(), prefix) : line,
  );
  const added = [...unwritten].map((name) => write(name)).join("");
  return added && kept && !kept.endsWith("\n") ? kept + newline + added : kept + added;
}

export function updateEnvFile(path: string, values: Record<string, string | undefined>): void {
  const exists = existsSync(path);
  const file = exists ? realpathSync(path) : path;
  const text = withValues(exists ? decodeText(readFileSync(file)) : "", values);
  const draft = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(draft, text, { mode: 0o600, flush: true });
  renameSync(draft, file);
}
