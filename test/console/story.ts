import { join } from "node:path";
import { ANA, append, type Bot, call, putFile, startBot, steps } from "../support/bot.ts";
import type { Reply } from "../support/fakes/model.ts";
import { newHome } from "../support/mull.ts";

// A made-up person and a scripted model, to give every page something to show.

const SKILL = "skills/weekly-report/SKILL.md";
const REPORT = `---
name: weekly-report
description: Write the Friday report for the Example Bakery team.
---
# Weekly report

1. Start with what got done.
2. List the blockers at the end.
3. Keep it under 200 words.
`;
const TRIAL = "Write this week's report";

async function learn(bot: Bot, words: string, summary: string, edit: Reply, check?: object) {
  const report = steps(
    call("read", { path: SKILL }),
    "**Blockers:** the flour is late.\n\n**Done:** the spring menu.",
  );
  bot.chat = (request) => (request.lastUser.startsWith(TRIAL) ? report(request) : "Understood.");
  bot.review = steps(edit, call("conclude", { summary, evidence: [words], check }));
  await bot.ask(words, "Understood.");
  await bot.ask("/review", /Learned #|Proposed/);
}

function addPastUsage(bot: Bot) {
  for (let day = 1; day < 30; day++) {
    const input = 9000 + ((day * 7919) % 31) * 1100;
    const rows = [
      ["chat", input, 0.8],
      ["review", input / 4, 0.3],
    ] as const;
    for (const [purpose, tokens, cached] of rows) {
      const counts = [tokens, tokens * cached, tokens / 9].map(Math.round).join();
      bot.query(`insert into usage (space, run, purpose, model, input_tokens, cached_tokens, output_tokens, at)
        values ('telegram-${ANA}', '${purpose}${day}', '${purpose}', 'scripted-model', ${counts}, ${Date.now() - day * 86_400_000})`);
    }
  }
}

export async function startStory(): Promise<Bot> {
  const home = newHome();
  const mcpServers = { recipes: { command: "recipes-server" }, calendar: { command: "calendar-server" } };
  putFile(join(home.root, "mull.yaml"), JSON.stringify({ mcpServers }));
  const bot = await startBot({ MULL_ACCESS: "pairing", MULL_MODEL: "scripted-model" }, home);
  const say = bot.telegram.say;
  bot.telegram.say = (person, text, more) => say(person, text, { name: "Ana Example", ...more });
  bot.telegram.say(2001, "hello", { name: "Sam Sample" });
  bot.chat = steps(call("write", { path: SKILL, content: REPORT }), "I will write it that way.");
  await bot.ask("Make a skill for our weekly report: done, then blockers, under 200 words", "Saved #1");
  bot.put("MEMORY.md", "- Runs the Example Bakery.\n- Prefers metric units.\n");
  bot.put(
    "knowledge/suppliers.md",
    "# Suppliers\n\n- Flour: Sample Mills, on Tuesdays.\n- Butter: Demo Dairy, daily.\n",
  );
  bot.put("skills/oven-log/SKILL.md", "A skill without its front matter.\n");

  await learn(
    bot,
    "keep it short today, I'm on the train",
    "Answers are kept to one line.",
    append("MEMORY.md", "- Likes one-line answers.\n"),
  );
  await bot.ask("/undo 2", "#2");
  await learn(
    bot,
    "we close on Mondays now, so don't plan deliveries then",
    "The bakery is closed on Mondays.",
    append("MEMORY.md", "- The bakery is closed on Mondays: no deliveries.\n"),
  );
  await learn(
    bot,
    "put blockers first, I keep having to scroll",
    "Weekly reports now start with the blockers.",
    call("edit", {
      path: SKILL,
      old: "1. Start with what got done.\n2. List the blockers at the end.",
      new: "1. Start with the blockers, each with its owner.\n2. Then say what got done.",
    }),
    { request: TRIAL, order: ["Blockers", "Done"] },
  );

  bot.chat = steps(
    call("schedule", { action: "create", at: "tomorrow 9:00", text: "Order rye flour" }),
    call("schedule", { action: "create", cron: "0 16 * * 5", task: "Draft the weekly report" }),
    "Both are set.",
  );
  // The suppliers' file is recalled, and is outside text.
  const question = await bot.ask("remind me about the flour, and draft the report on Fridays", "May I run");
  bot.telegram.press(ANA, question, "Allow");
  await bot.telegram.next(ANA, "Both are set.");
  addPastUsage(bot);
  return bot;
}

export async function propose(bot: Bot) {
  await bot.ask("/evolution propose");
  await learn(
    bot,
    "round the prices to the nearest ten cents",
    "Prices are rounded to ten cents.",
    append("MEMORY.md", "- Round prices to the nearest ten cents.\n"),
  );
}

export const ANSWER = `Two deliveries are due this week:

| Supplier | Goods | Day |
|---|---|---|
| Sample Mills | Flour | Tuesday |
| Demo Dairy | Butter | Daily |

- The bakery is **closed on Monday**, so the butter skips a day.
- The list is in \`knowledge/suppliers.md\`.`;
