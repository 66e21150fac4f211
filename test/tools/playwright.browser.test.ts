import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { packageRoot } from "../../src/base/package.ts";
import { ANA, call, putFile, resultsIn, startBot, steps } from "../support/bot.ts";
import { newHome } from "../support/mull.ts";

const TOKEN = "the-servers-own-token";
const PAGE = `<!doctype html><title>Orders</title><p>${TOKEN} in production</p>
<button onclick="this.textContent = 'Shipped'">Ship</button>`;
/** Keeps Chromium from calling its maker's hosts. */
const OFFLINE = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--disable-gpu",
  "--no-first-run",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

async function servePage() {
  const server = createServer((_, response) => response.setHeader("content-type", "text/html").end(PAGE));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}

function homeWithRecipe() {
  const home = newHome();
  const doc = readFileSync(join(packageRoot, "docs/mcp.md"), "utf8");
  const config = parse(/```yaml\n(mcp:\s+browser:.*?)```/s.exec(doc)![1]!);
  const { browser } = config.mcp;
  putFile(join(home.root, "offline.json"), JSON.stringify({ browser: { launchOptions: { args: OFFLINE } } }));
  browser.args.push("--config", "offline.json");
  if (process.getuid?.() === 0) browser.args[browser.args.indexOf("--sandbox")] = "--no-sandbox";
  browser.env = { SITE_TOKEN: TOKEN, NODE_ENV: "production" };
  putFile(home.configFile, JSON.stringify(config));
  return home;
}

test("the documented recipe opens a page, clicks, and sends a screenshot to the chat", async () => {
  const PATH = [join(packageRoot, "node_modules/.bin"), process.env.PATH].join(delimiter);
  const bot = await startBot({ PATH }, homeWithRecipe());
  const find = (request: Parameters<typeof resultsIn>[0], pattern: RegExp) =>
    pattern.exec(resultsIn(request).at(-1)!)?.[1];
  bot.chat = steps(
    call("load_tools", { name: "browser" }),
    call("browser__browser_navigate", { url: await servePage() }),
    call("browser__browser_snapshot", {}),
    (request) => call("browser__browser_click", { target: find(request, /button "Ship" \[ref=(\w+)/) }),
    call("browser__browser_snapshot", {}),
    call("browser__browser_take_screenshot", {}),
    (request) => call("send_file", { path: find(request, /Saved as (.*?)\]/) }),
  );
  bot.telegram.say(ANA, "Ship the order and show me");
  for (const tool of ["navigate", "click"]) {
    const question = await bot.telegram.next(ANA, `May I run browser__browser_${tool}`, 40_000);
    bot.telegram.press(ANA, question, "Allow");
  }
  const { file } = await bot.telegram.next(ANA, ".png", 40_000);
  await bot.telegram.next(ANA, "Done.");
  expect(file!.bytes.subarray(1, 4).toString()).toBe("PNG");
  expect([file!.bytes.readUInt32BE(16), file!.bytes.readUInt32BE(20)]).toEqual([1280, 720]);

  const [loaded, , before, , after] = resultsIn(bot.chats().at(-1)!);
  expect(loaded!.match(/browser__/g)).toHaveLength(5);
  expect(before).toContain("[redacted] in production");
  expect(after).toContain('button "Shipped"');
  expect((await bot.mull.stop()).code).toBe(0);
});
