import { expect, test } from "vitest";
import { loadConfig } from "../../src/base/config.ts";
import { loadSettings } from "../../src/base/settings.ts";
import { putFile } from "../support/bot.ts";
import { newHome } from "../support/mull.ts";

function load(text: string | Buffer, env = {}) {
  const home = newHome();
  putFile(home.configFile, text);
  putFile(home.envFile, "FROM_FILE=a: b\nBOTH=file");
  return loadConfig(home, env).mcp;
}

const CLEAN = "mcp:\n  notes:\n    command: npx\n    args: [007, 1.10, no]\n";

test("an absent or empty file has no servers, nor has one whose servers are off", () => {
  expect(loadConfig(newHome()).mcp).toEqual({});
  for (const text of ["", "# later\n", "mcp:\n", `mcp:\n  a:\n    Disabled: True\n    url: \${UNSET}`])
    expect(load(text)).toEqual({});
});

test.each([
  CLEAN,
  `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
  CLEAN.replaceAll("  ", "\t"),
  CLEAN.replaceAll(" ", "\u00a0").replaceAll(",\u00a0", ", "),
  CLEAN.replace("mcp", "mcpServers").replace("command", "Command"),
  '{\n\t"mcpServers": {\n\t\t"notes": {"type": "stdio", "command": "npx", "args": ["007", 1.10, "no"], "env": null}\n\t}\n}',
])("%j is read with its values as typed", (text) => {
  expect(load(text)).toMatchObject({ notes: { command: "npx", args: ["007", "1.10", "no"] } });
});

test("variables come from the environment, then from .env, and stay text", () => {
  const text = `${CLEAN}    env:\n      A: \${FROM_FILE} \${env:BOTH} \${UNSET:-else} $\${KEPT}`;
  expect(load(text, { BOTH: "env" }).notes!.env).toEqual({ A: `a: b env else \${KEPT}` });
});

test.each([
  ["    comand: x", "line 5: mcp.notes.comand is not a setting"],
  [`    cwd: \${UNSET}`, "line 5: mcp.notes.cwd uses UNSET, which is not set"],
  ["    url: https://notes.test", "line 2: mcp.notes needs either"],
  ["    share: [ben]", "line 5: mcp.notes.share.0 must be everyone"],
  ["    timeout_seconds: soon", "line 5: mcp.notes.timeout_seconds must be a number"],
  ["    command: again", "line 5: this name is set twice"],
  ["    cwd: @notes", "line 5: a value that starts with @"],
  ["\tcwd: x", "line 5: tabs and spaces are mixed"],
  ["    cwd: “x”", "line 5: mcp.notes.cwd has curly quotes"],
])("%j is refused with its line", (line, fault) => {
  expect(() => load(CLEAN + line)).toThrow(`mull.yaml, ${fault}`);
});

test("a file saved as UTF-16 is refused rather than read as empty", () => {
  const home = newHome();
  putFile(home.envFile, Buffer.from("\ufeffMULL_MODEL=small", "utf16le"));
  expect(() => loadSettings(home, {})).toThrow(".env is not UTF-8");
});
