import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HOUR } from "../../src/base/time.ts";
import { pdf } from "../../test/documents/samples.ts";
import type { Reply, Script } from "../../test/support/fakes/model.ts";
import type { Sent } from "../../test/support/fakes/telegram.ts";
import { type Fakes, withFakes } from "../fakes.ts";
import { ANSWER } from "../platforms.ts";
import { defineSuite, median, medianOf, milliseconds, type Subject } from "../suite.ts";
import { writer } from "../words.ts";

const USUAL = { changes: 30, turns: 25, messages: 2000, skills: 20, reminders: 20, pages: 20 };
const OWNER = 1;
const SPACE = `telegram-${OWNER}`;
const SAMPLES = 3;
const PAUSE_MS = 10;
const PATIENCE_MS = 120_000;

const LABELS = {
  turn: "Chat: a turn late in a long chat",
  remember: "Chat: /remember",
  history: "Chat: /history",
  diff: "Chat: /diff of the oldest change",
  why: "Chat: /why of the oldest line",
  skills: "Chat: /skills",
  reminders: "Chat: /reminders",
  lesson: "Chat: /review that lands a line",
  skill: "Chat: /review that tries and lands a skill",
  document: "Chat: sending and reading a PDF",
  export: "Chat: /export",
  preview: "Chat: /forget, the preview",
  forget: "Chat: /forget, carried out",
  apiWrite: "API: writing a file",
  apiChanges: "API: changes",
  apiDiff: "API: the oldest change's diff",
  apiSkills: "API: skills",
  apiSchedule: "API: adding a reminder",
  apiSchedules: "API: reminders",
  apiMessages: "API: messages",
  apiSearch: "API: search",
  cliImport: "`mull import`",
  cliIndex: "`mull search` that builds the index",
  cliSearch: "`mull search`",
  cliHistory: "`mull history`",
  cliSkills: "`mull skills list`",
  cliBackup: "`mull backup`",
  cliDoctor: "`mull doctor`",
};

type Key = keyof typeof LABELS;

const skillFile = (name: string, description: string, body: string): string =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;

/** Makes these tool calls, one at each step of a run, and then answers with the last result. */
function calling(...calls: [name: string, args: object][]): Script {
  return ({ body, last }): Reply => {
    const roles: string[] = body.messages.map(({ role }: { role: string }) => role);
    const next = calls[roles.slice(roles.lastIndexOf("user")).filter((role) => role === "tool").length];
    return next ? { calls: [{ name: next[0], args: next[1] }] } : `${ANSWER} ${last.text.slice(0, 200)}`;
  };
}

/** One person's space, which is filled through Mull's own doors. Every answer is checked. */
class Tour {
  readonly figures: Partial<Record<Key, number>> = {};
  private readonly words = writer(Date.now() % 2 ** 30);
  private readonly facts: string[] = [];
  private readonly subject: Subject;
  private readonly fakes: Fakes;

  constructor(subject: Subject, fakes: Fakes) {
    this.subject = subject;
    this.fakes = fakes;
  }

  async fill(): Promise<void> {
    const { words, subject } = this;
    await this.ask(words(5, 15), ANSWER);
    for (let index = 0; index < this.sizeOf("skills"); index++) {
      const folder = join(subject.home, "workspace", "spaces", SPACE, "skills", `task-${index}`);
      const steps = Array.from({ length: 30 }, () => `- ${words(5, 15)}`).join("\n");
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, "SKILL.md"), skillFile(`task-${index}`, words(10, 20), steps));
    }
    const past = Array.from({ length: this.sizeOf("messages") }, (_, id) =>
      JSON.stringify({
        id,
        conversation: "past",
        at: Date.UTC(2022, 0) + id * HOUR,
        author: "Ana",
        text: words(5, 35),
      }),
    );
    const file = join(subject.home, "past.jsonl");
    writeFileSync(file, past.join("\n"));
    await this.once("cliImport", () =>
      this.mull(`${past.length.toLocaleString("en")}`, "import", "--space", SPACE, file),
    );
    await this.once("cliIndex", () => this.search());
    await this.grow("remember", this.sizeOf("changes"), () => {
      this.facts.push(words(6, 12));
      return this.ask(`/remember ${this.facts.at(-1)}`, "Saved");
    });
    await this.grow("turn", this.sizeOf("turns"), () => this.ask(words(20, 80), ANSWER));
  }

  async api(): Promise<void> {
    const { words } = this;
    const { secret } = JSON.parse(await this.mull("secret", "keys", "create", "bench", "--json"));
    const { url } = JSON.parse(await this.mull("http", "console", "--json"));
    const call = async (path: string, method = "GET", body?: object): Promise<string> => {
      const response = await fetch(new URL(`/api/spaces/${SPACE}/${path}`, url), {
        method,
        headers: { authorization: `Bearer ${secret}`, "content-type": "application/json" },
        body: JSON.stringify(body),
      });
      if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
      return response.text();
    };
    await this.grow("apiSchedule", this.sizeOf("reminders"), (index) =>
      call("schedules", "POST", { text: words(3, 12), cron: `${index % 60} 9 ${1 + (index % 28)} * *` }),
    );
    await this.grow("apiWrite", SAMPLES, (index) =>
      call("file", "PUT", { path: `knowledge/${index}.md`, text: words(200, 400), version: null }),
    );
    let page = JSON.parse(await call("changes"));
    while (page.next) page = JSON.parse(await call(`changes?cursor=${encodeURIComponent(page.next)}`));
    if (page.items.at(-1).number !== 1) throw new Error("The oldest change was not listed.");
    await this.time("apiChanges", () => call("changes"));
    await this.time("apiDiff", () => call(`changes/${page.items.at(-1).id}`));
    await this.time("apiSkills", () => call("skills"));
    await this.time("apiSchedules", () => call("schedules"));
    await this.time("apiMessages", () => call(`conversations/telegram:${OWNER}/messages`));
    await this.time("apiSearch", () => call(`search?q=${encodeURIComponent(words(2, 8))}`));
  }

  async commands(): Promise<void> {
    await this.time("history", () => this.ask("/history", `#${this.facts.length}`));
    await this.time("diff", () => this.ask("/diff 1", "Change #1"));
    await this.time("why", () => this.ask(`/why ${this.facts[0]}`, "From #1"));
    await this.time("skills", () => this.ask("/skills", "skills ready"));
    await this.time("reminders", () => this.ask("/reminders", "/reminders pause"));
    await this.time("export", () => {
      this.fakes.telegram.say(OWNER, "/export");
      return this.fakes.telegram.next(OWNER, "mull-export", PATIENCE_MS);
    });
  }

  async commandLine(): Promise<void> {
    await this.once("cliSearch", () => this.search());
    await this.once("cliHistory", () => this.mull(`#${this.facts.length}`, "history", "--space", SPACE));
    await this.once("cliSkills", () => this.mull("task-0", "skills", "list", "--space", SPACE));
    await this.once("cliBackup", () => this.mull("bench.tar", "backup", `${this.subject.home}-bench.tar.gz`));
    this.fakes.model.script = ({ toolNames: [name], last }) =>
      name && last.role === "user" ? { calls: [{ name, args: {} }] } : ANSWER;
    await this.once("cliDoctor", () => this.mull("fake-model", "doctor"));
  }

  async reviews(): Promise<void> {
    const { words, fakes } = this;
    const check = { request: "Do it as I said.", contains: [ANSWER] };
    const review = async (path: string, textFor: (said: string) => string): Promise<number> => {
      const said = words(8, 16);
      const reviewer = calling(
        ["edit", { path, old: "", new: textFor(said) }],
        ["conclude", { summary: said, evidence: [said], check: path === "MEMORY.md" ? undefined : check }],
      );
      fakes.model.script = (request) =>
        request.isReview && JSON.stringify(request.body).includes(said)
          ? reviewer(request)
          : request.isReview
            ? "[SILENT]"
            : ANSWER;
      await this.ask(said, ANSWER);
      return milliseconds(() => this.ask("/review", path === "MEMORY.md" ? "Learned #" : "Tried:"));
    };
    const [lessons, skills]: [number[], number[]] = [[], []];
    // The first has the whole chat to read.
    await review("MEMORY.md", (said) => `- ${said}`);
    for (let index = 0; index < SAMPLES; index++) {
      const name = `job-${words(2, 2).replace(" ", "-")}`;
      lessons.push(await review("MEMORY.md", (said) => `- ${said}`));
      skills.push(await review(`skills/${name}/SKILL.md`, (said) => skillFile(name, said, said)));
    }
    Object.assign(this.figures, { lesson: median(lessons), skill: median(skills) });
  }

  async document(): Promise<void> {
    const { telegram, model } = this.fakes;
    const pages = Array.from({ length: this.sizeOf("pages") }, () => this.words(300, 500));
    const document = { ...telegram.upload(pdf(["Contents", ...pages])), file_name: "report.pdf" };
    model.script = calling(["read", { path: "files/report.pdf" }]);
    await this.once("document", () => {
      telegram.say(OWNER, undefined, { fields: { document, caption: "Sum this up." } });
      return telegram.next(OWNER, "Contents", PATIENCE_MS);
    });
  }

  /** The oldest line is in every version of the memory, which gives the history's rewrite the most to do. */
  async forget(): Promise<void> {
    const { telegram } = this.fakes;
    const preview = await this.once("preview", () => this.ask(`/forget ${this.facts[0]}`, "That is in"));
    await this.once("forget", () => {
      telegram.press(OWNER, preview, "Forget");
      return telegram.next(OWNER, "Forgotten.", PATIENCE_MS);
    });
  }

  private sizeOf(what: keyof typeof USUAL): number {
    return USUAL[what] * this.subject.scale;
  }

  private ask(text: string, expected: string): Promise<Sent> {
    this.fakes.telegram.say(OWNER, text);
    return this.fakes.telegram.next(OWNER, expected, PATIENCE_MS);
  }

  private async mull(expected: string, ...args: string[]): Promise<string> {
    const output = await this.subject.command(args, this.fakes.env);
    if (!output.includes(expected)) throw new Error(`mull ${args[0]} printed: ${output}`);
    return output;
  }

  private search(): Promise<string> {
    return this.mull('"id"', "search", "--space", SPACE, "--json", this.words(8, 8));
  }

  private async once<Result>(key: Key, work: () => Promise<Result>): Promise<Result> {
    const start = performance.now();
    const result = await work();
    this.figures[key] = performance.now() - start;
    return result;
  }

  private async time(key: Key, work: () => Promise<unknown>): Promise<void> {
    this.figures[key] = await medianOf(SAMPLES, PAUSE_MS, work);
  }

  /** Adds that many, and times the last few. */
  private async grow(key: Key, count: number, add: (index: number) => Promise<unknown>): Promise<void> {
    let index = 0;
    while (index < count - SAMPLES) await add(index++);
    await this.time(key, () => add(index++));
  }
}

export default defineSuite<string>({
  scales: true,
  rows: Object.fromEntries(Object.entries(LABELS).map(([key, label]) => [key, { label: `${label}, ms` }])),
  measure: (subject) =>
    withFakes(async (fakes) => {
      const bot = subject.launch({ ...fakes.env, MULL_MAX_BACKGROUND_TOKENS: "100000000" });
      const tour = new Tour(subject, fakes);
      await tour.fill();
      await tour.api();
      await tour.commands();
      await tour.commandLine();
      await tour.reviews();
      await tour.document();
      await tour.forget();
      await bot.stop();
      return tour.figures;
    }),
});
