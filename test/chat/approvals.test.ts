import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import {
  ANA,
  BEN,
  type Bot,
  call,
  conclude,
  eventually,
  putFile,
  resultsIn,
  skillFile,
  startBot,
  steps,
} from "../support/bot.ts";

/** Has the model make one call, and answer with its result. */
function willCall(bot: Bot, name: string, args: unknown) {
  bot.chat = steps(
    call(name, args),
    (request) => `Result: \`${resultsIn(request)[0]?.replace(/\s+/g, " ")}\``,
  );
}
const online = { command: "echo ran", network: true };
const labels = ({ buttons }: { buttons: { label: string }[] }) => buttons.map(({ label }) => label);
const lastTools = (bot: Bot) =>
  bot
    .chats()
    .at(-1)!
    .body.tools.map((tool: any) => tool.function.name);

test("mode all shows the exact call, and Always holds for that person until it is revoked", async () => {
  const bot = await startBot({ MULL_APPROVALS: "all" });
  willCall(bot, "bash", { command: "echo ran" });
  const prompt = await bot.ask("go", "May I run bash");
  expect(prompt.text).toContain('"command": "echo ran"');
  expect(labels(prompt)).toEqual(["Allow", "Always", "Deny"]);
  bot.telegram.press(ANA, prompt, "Always");
  await bot.telegram.next(ANA, "Result: ran");
  await bot.ask("again", "Result: ran");
  await bot.ask("go", "May I run bash", BEN);

  bot.telegram.press(ANA, await bot.ask("/approvals", "1. bash"), "Revoke 1");
  await bot.telegram.next(ANA, "ask again");
  bot.telegram.press(ANA, await bot.ask("once more", "May I run bash"), "Deny");
  await bot.telegram.next(ANA, "It was denied");
});

test.each(["dangerous", "none"])(
  "mode %s runs a jailed command unasked, but asks for the network",
  async (mode) => {
    const bot = await startBot({ MULL_APPROVALS: mode });
    willCall(bot, "bash", { command: "echo ran" });
    await bot.ask("go", "Result: ran");
    willCall(bot, "bash", online);
    expect(labels(await bot.ask("go online", "would get the network"))).toEqual(["Allow", "Deny"]);
  },
);

test("a request survives a restart, and is answered once", async () => {
  const bot = await startBot();
  willCall(bot, "bash", online);
  const prompt = await bot.ask("go", "May I run");
  await eventually(() => expect(bot.query("select * from outbox where state = 'pending'")).toEqual([]));
  await bot.crashAndRestart();
  bot.telegram.press(ANA, prompt, "Allow");
  await bot.telegram.next(ANA, "Result: ran");
  bot.telegram.press(ANA, prompt, "Allow");
  await bot.telegram.next(ANA, "That request is over");
});

test("a request that nobody answers is denied", async () => {
  const bot = await startBot({ MULL_APPROVAL_SECONDS: "1" });
  willCall(bot, "bash", online);
  bot.telegram.say(ANA, "go");
  await bot.nextLater("Nobody approved it in time");
});

test("writing again instead of answering denies the request", async () => {
  const bot = await startBot();
  willCall(bot, "bash", { command: "echo ran > files/log", network: true });
  const prompt = await bot.ask("go", "May I run");
  bot.chat = () => "Dropped.";
  await bot.ask("never mind", "Dropped.");
  expect(bot.chats().at(-1)!.body.messages.slice(-2)).toMatchObject([
    { role: "tool", content: expect.stringContaining("wrote again") },
    { role: "user", content: expect.stringContaining("never mind") },
  ]);
  bot.telegram.press(ANA, prompt, "Allow");
  await bot.telegram.next(ANA, "That request is over");
  expect(bot.files()).not.toHaveProperty(["files/log"]);
});

test("someone else's request goes to an owner, who alone can answer it", async () => {
  const bot = await startBot();
  await bot.ask("hello");
  willCall(bot, "bash", online);
  await bot.ask("go", "needs an owner's approval", BEN);
  const prompt = await bot.telegram.next(ANA, `telegram:${BEN}`);
  const data = prompt.buttons[0]!.data;
  const inBensChat = await bot.ask("/approvals", "Nothing", BEN);
  bot.telegram.press(BEN, { ...inBensChat, buttons: [{ label: "Allow", data }] }, "Allow");
  await bot.telegram.next(BEN, "Only an owner");
  bot.telegram.press(ANA, prompt, "Allow");
  await bot.telegram.next(BEN, "Result: ran");
});

test("Always gives a skill's variable to its scripts alone, and the value is redacted", async () => {
  const bot = await startBot({ SKY_KEY: "blue-sky-value" });
  const folder = join(bot.home.workspace, "skills/sky");
  putFile(join(folder, "get.sh"), 'echo "key $SKY_KEY."');
  putFile(
    join(folder, "SKILL.md"),
    "---\nname: sky\ndescription: Weather.\nrequires:\n  env: [SKY_KEY]\n---\nRun it.\n",
  );
  await bot.crashAndRestart();
  willCall(bot, "bash", { command: "bash shared/skills/sky/get.sh", skill: "sky" });
  const prompt = await bot.ask("go");
  expect(prompt.text).toContain("would get SKY_KEY");
  bot.telegram.press(ANA, prompt, "Always");
  await bot.telegram.next(ANA, "key [redacted].");
  await bot.ask("go", "key [redacted].", BEN);
  willCall(bot, "bash", { command: "env", skill: "sky" });
  expect(labels(await bot.ask("again", "May I run"))).toEqual(["Allow", "Deny"]);
});

test("a scheduled task gets the network for a script that is always allowed, and for nothing else", async () => {
  const server = createServer((_, response) => response.end("sunny")).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const bot = await startBot({ MULL_SHELL: "just-bash" });
  const folder = join(bot.home.workspace, "skills/sky");
  putFile(join(folder, "get.sh"), `curl -s http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  putFile(join(folder, "SKILL.md"), skillFile("sky", "Run it."));
  const script = { command: "bash shared/skills/sky/get.sh", skill: "sky", network: true };
  willCall(bot, "bash", script);
  bot.telegram.press(ANA, await bot.ask("go", "May I run"), "Always");
  await bot.telegram.next(ANA, "Result: sunny");

  const task = steps(call("bash", script), call("bash", online), (request) => resultsIn(request).join(" / "));
  const chat = steps(call("schedule", { action: "create", at: "in 1 second", task: "Fetch the sky" }));
  bot.chat = (request) =>
    (request.body.messages.at(1).content.startsWith("Fetch the sky") ? task : chat)(request);
  bot.telegram.press(ANA, await bot.ask("later", "May I run schedule"), "Allow");
  await bot.nextLater(/sunny \/ .*needs approval/);
});

test("the host shell is for owners, a command at a time, without Mull's keys", async () => {
  const bot = await startBot({ MULL_HOST_SHELL: "on", MULL_APPROVALS: "none" });
  willCall(bot, "host_shell", { command: 'echo "[$OPENAI_API_KEY$TELEGRAM_BOT_TOKEN]"' });
  await bot.ask("go", "Result: Error", BEN);
  expect(lastTools(bot)).not.toContain("host_shell");
  const prompt = await bot.ask("go", "outside the jail");
  expect(labels(prompt)).toEqual(["Allow", "Deny"]);
  bot.telegram.press(ANA, prompt, "Allow");
  await bot.telegram.next(ANA, "Result: []");
});

test.each(["auto", "just-bash"])(
  "a command dies with Mull, and its outcome is unknown (%s)",
  async (shell) => {
    const bot = await startBot({ MULL_SHELL: shell });
    willCall(bot, "bash", { command: "while true; do echo x >> files/log; sleep 0.02; done" });
    bot.telegram.say(ANA, "go");
    await eventually(() => bot.read("files/log"));
    await bot.crashAndRestart();
    await bot.telegram.next(ANA, "its outcome is unknown");
    const written = bot.read("files/log");
    willCall(bot, "bash", { command: "sleep 0.3" });
    await bot.ask("wait", "no output");
    expect(bot.read("files/log")).toBe(written);
  },
);

test("a review's shell needs no approval, and leaves nothing", async () => {
  const bot = await startBot({ MULL_APPROVALS: "all" });
  bot.review = steps(
    call("bash", { command: "echo tried > files/a; cat files/a" }),
    conclude("nothing", "hi"),
  );
  await bot.ask("hi");
  await bot.ask("/review", "Reviewing");
  await eventually(() => expect(resultsIn(bot.reviews()[1]!)).toEqual(["tried\n"]));
  expect(bot.files()).toEqual({});
});
