import { expect, it } from "vitest";
import { ANA, BEN, type Bot, skillFile, startBot } from "../support/bot.ts";
import { zip } from "./install-support.ts";

const TEA = skillFile("tea", "Steep.");

function send({ telegram }: Bot, file_name: string, bytes: Buffer | string, chat = ANA) {
  const document = { ...telegram.upload(Buffer.from(bytes)), file_name };
  const caption = chat === ANA ? undefined : `@${telegram.username} here`;
  telegram.say(ANA, undefined, { chat, fields: { document, caption } });
}

const skillsOf = (bot: Bot) =>
  Object.keys(bot.files())
    .filter((path) => /^skills\/.*[^/]$/.test(path))
    .sort();

it("installs a zip once after a confirmation, also across a restart, and undoes it", async () => {
  const bot = await startBot();
  const { telegram } = bot;
  send(bot, "tea.zip", zip({ "tea/SKILL.md": TEA, "tea/brew.sh": "echo", "__MACOSX/tea/._brew.sh": "" }));
  const offer = await telegram.next(ANA, "Install the skill");
  expect(offer.text).toMatch(/tea.*How to do tea.*2 files: SKILL.md, brew.sh/s);
  await telegram.next(ANA, "ok");
  expect(skillsOf(bot)).toEqual([]);
  await bot.crashAndRestart();

  telegram.press(ANA, offer, "Install");
  const saved = await telegram.next(ANA, "Saved #1: skills/tea");
  expect(skillsOf(bot)).toEqual(["skills/tea/SKILL.md", "skills/tea/brew.sh"]);
  telegram.press(ANA, saved, "Undo");
  await telegram.next(ANA, "#1");
  telegram.press(ANA, offer, "Install");
  await telegram.next(ANA, "offer is over");
  expect(skillsOf(bot)).toEqual([]);
});

it("installs nothing after Cancel, or if the file has changed since it was shown", async () => {
  const bot = await startBot();
  const { telegram } = bot;
  send(bot, "SKILL.md", TEA);
  const cancelled = await telegram.next(ANA, "Install the skill");
  telegram.press(ANA, cancelled, "Cancel");
  telegram.press(ANA, cancelled, "Install");
  await telegram.next(ANA, "offer is over");

  send(bot, "SKILL.md", `${TEA}Longer.`);
  const offer = await telegram.next(ANA, "Install the skill");
  bot.put("files/SKILL-2.md", `${TEA}Something else.`);
  telegram.press(ANA, offer, "Install");
  await telegram.next(ANA, "has changed");
  expect(skillsOf(bot)).toEqual([]);
});

it("lets only the sender answer in a group, and installs for the group", async () => {
  const bot = await startBot();
  send(bot, "SKILL.md", TEA, -500);
  const offer = await bot.telegram.next(-500, "Install the skill");
  bot.telegram.press(BEN, offer, "Install");
  await bot.telegram.next(-500, "Only the person who sent");
  bot.telegram.press(ANA, offer, "Install");
  await bot.telegram.next(-500, "Saved #1");
  expect(skillsOf(bot)).toEqual([]);
});

it("leaves other zips alone, and says why a skill cannot be installed", async () => {
  const bot = await startBot();
  for (const bytes of [zip({ "../photo.txt": "x" }), "not a zip"]) {
    send(bot, "photos.zip", bytes);
    expect((await bot.telegram.next(ANA)).text).toBe("ok");
  }
  send(bot, "SKILL.md", "No front matter");
  await bot.telegram.next(ANA, /can't install.*front matter/);
  send(bot, "SKILL.md", skillFile("skill-creator", "Mine."));
  await bot.telegram.next(ANA, /can't install.*built-in/);
});
