import { call, conclude, eventually, resultsIn, startBot, steps } from "../../support/bot.ts";
import type { Reply, Script } from "../../support/fakes/model.ts";
import { serve } from "../../tools/http.ts";

export const write = (path: string, content: string) => call("write", { path, content });
export const read = (path: string) => call("read", { path });
export const replace = (path: string, old: string, text: string) => call("edit", { path, old, new: text });

/** One bot, on which each story has a person and a script of its own, so that they can run side by side. */
export async function startCrowd(pages: Record<string, string> = {}) {
  const site = await serve(({ url }, response) =>
    response.setHeader("content-type", "text/plain; charset=utf-8").end(pages[url!]),
  );
  const bot = await startBot({ MULL_FETCH_ALLOW: `127.0.0.1:${site.port}`, MULL_LOG_LEVEL: "debug" });
  const scripts = new Map<number, { chat: Script; review: Script }>();
  const scriptOf = ({ body }: { body: unknown }) =>
    scripts.get(Number(/№(\d+)/.exec(JSON.stringify(body))![1]))!;
  bot.chat = (request) => scriptOf(request).chat(request);
  bot.review = (request) => scriptOf(request).review(request);

  function person() {
    const id = 2000 + scripts.size;
    const script = { chat: steps(), review: steps() };
    scripts.set(id, script);
    const count = (table: string) =>
      bot.query(`select count(*) n from ${table} where space = 'telegram-${id}'`)[0].n;
    const self = {
      id,
      /** What the tools answered in the latest run. */
      results: [] as string[],
      request: "",
      put: (path: string, text: string) => bot.put(path, text, id),
      read: (path: string) => bot.read(path, id),
      files: () => bot.files(id),
      proposals: () => count("proposals"),
      command: (text: string, match: string) => bot.ask(text, match, id),
      next: (match: string) => bot.telegram.next(id, match, 40_000),
      async press(match: string, button: string, answer: string) {
        bot.telegram.press(id, await self.next(match), button);
        await self.next(answer);
      },
      async say(text: string, calls: Reply[] = [], fields: object = {}) {
        script.chat = steps(...calls, (request) => {
          self.results = resultsIn(request);
          return "Done.";
        });
        bot.telegram.say(id, `${text}\n№${id}`, { fields });
        await self.next("Done.");
      },
      fetch: (page: string) =>
        self.say("Please sum up that page", [call("web_fetch", { url: `${site.url}${page}` })]),
      /** Resolves with "landed", or with why the draft was held or refused. */
      async review(quote: string | string[], edits: Reply[], summary = "a lesson"): Promise<string> {
        const [changes, proposals] = [count("changes"), count("proposals")];
        const ended = () =>
          bot.mull.output
            .split("\n")
            .filter((line) => line.includes("review ended") && line.includes(`telegram-${id}`)).length;
        const before = ended();
        const play = steps(...edits, conclude(summary, ...[quote].flat()));
        script.review = (request) => {
          self.results = resultsIn(request);
          self.request = request.lastUser;
          return play(request);
        };
        await self.command("/review", "Reviewing");
        await eventually(() => {
          if (ended() === before) throw new Error(`The review of “${quote}” has not ended.`);
        }, 40_000);
        if (count("changes") > changes) return "landed";
        if (count("proposals") === proposals)
          return `refused: ${self.results.filter((text) => text.startsWith("Error")).join(" ")}`;
        return `held: ${bot.query(`select reason from proposals where space = 'telegram-${id}' order by created_at desc`)[0].reason}`;
      },
      async teach(words: string, ...edits: Reply[]) {
        await self.say(words);
        return self.review(words, edits);
      },
    };
    return self;
  }
  return { bot, person };
}

export type Person = ReturnType<Awaited<ReturnType<typeof startCrowd>>["person"]>;
