import { join } from "node:path";
import axe from "axe-core";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { ANA, call, startBot, steps } from "../support/bot.ts";
import { ANSWER, propose, startStory } from "./story.ts";
import { button, openPage, operatorLink, personLink, say, sees, visit } from "./support.ts";

/** A folder to save a picture of each view in. */
const SCREENSHOTS = process.env.SCREENSHOTS;
const SCREENS = { desktop: { width: 1280, height: 860 }, phone: { width: 375, height: 760 } };
const PAGES = [
  "memory",
  "knowledge",
  "skills",
  "reminders",
  "usage",
  "people",
  "mcp",
  "logs",
  "settings",
  "runs",
];

async function settled(page: Page) {
  await page.getByRole("heading", { level: 1 }).waitFor();
  await page.waitForFunction(() => !document.querySelector(".loading"));
}

/** axe runs on the light theme at desktop width, and on the dark one at phone width. */
async function inspect(page: Page, name: string) {
  await settled(page);
  await page.evaluate(`window.axe || (() => { ${axe.source} })()`);
  for (const [screen, size] of Object.entries(SCREENS)) {
    await page.setViewportSize(size);
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      const view = `${name}-${screen}-${colorScheme}`;
      if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${view}.png`) });
      if ((screen === "desktop") !== (colorScheme === "light")) continue;
      const { violations } = await page.evaluate<axe.AxeResults>(`axe.run({ resultTypes: ["violations"] })`);
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect
        .soft(
          serious.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`),
          view,
        )
        .toEqual([]);
      expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), view).toBe(size.width);
    }
  }
  await page.setViewportSize(SCREENS.desktop);
}

test("every page fits a phone, and has no serious accessibility fault in either theme", {
  timeout: 400_000,
}, async () => {
  const bot = await startStory();
  const person = await openPage(await personLink(bot));
  await sees(person, "Trial passed");
  await inspect(person, "timeline");
  await visit(person, "Chat");
  bot.chat = steps(call("read", { path: "knowledge/suppliers.md" }), { text: ANSWER, delayMs: 10 });
  await say(person, "What is being delivered this week?");
  await person.getByRole("log").getByRole("table").waitFor();
  await say(person, "/remember Demo Dairy takes orders until noon");
  await button(person, "Undo").waitFor();
  await person.reload();
  await person.locator("summary", { hasText: "knowledge/suppliers.md" }).click();
  await sees(person, "Flour: Sample Mills");
  await inspect(person, "chat");

  await propose(bot);
  const page = await openPage(await operatorLink(bot));
  await button(page, "Keep").waitFor();
  await inspect(page, "proposal");
  await page.getByRole("button", { name: "Switch space" }).click();
  await inspect(page, "spaces");
  await page.getByRole("link", { name: `Ana Example telegram-${ANA}` }).click();
  await page.getByRole("article", { name: "Change 4" }).getByRole("link", { name: "Trace" }).click();
  await sees(page, "Model calls");
  await inspect(page, "trace");
  for (const name of PAGES) {
    await visit(page, name);
    await page.getByRole("heading", { level: 1, name }).waitFor();
    await inspect(page, name);
    expect.soft(await page.getByRole("alert").allTextContents(), name).toEqual([]);
  }

  await visit(page, "Reminders");
  await button(page, "New reminder").click();
  await inspect(page, "new-reminder");
  await page.keyboard.press("Escape");

  await page.setViewportSize(SCREENS.phone);
  await button(page, "Menu").click();
  await inspect(page, "menu");
  await button(page, "Sign out").click();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  await inspect(page, "login");
});

test("a new installation shows no error on any page, and one of 10,000 spaces can be found", async () => {
  const bot = await startBot();
  const page = await openPage(await operatorLink(bot));
  for (const name of PAGES) {
    await visit(page, name);
    await page.getByRole("heading", { level: 1, name }).waitFor();
    await settled(page);
    expect(await page.getByRole("alert").allTextContents(), name).toEqual([]);
  }

  bot.query(`with recursive n(i) as (select 1 union all select i + 1 from n where i < 10000)
    insert into accounts (id, kind, space, name, role)
    select 'telegram:' || i, 'person', 'telegram-' || i, 'Person ' || i, 'member' from n`);
  await page.getByRole("button", { name: "Switch space" }).click();
  const links = page.getByRole("dialog").getByRole("link");
  await button(page.getByRole("dialog"), "Show more").click();
  await expect.poll(() => links.count()).toBe(61);
  await page.getByLabel("Find a person or group").fill("person 9876");
  await page.getByRole("link", { name: "Person 9876" }).click();
  await page.getByRole("button", { name: /Switch space.*Person 9876/ }).waitFor();
});
