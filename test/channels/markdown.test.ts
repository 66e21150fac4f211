import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseMarkdown } from "../../src/channels/markdown/parse.ts";
import { type Span, textOf } from "../../src/channels/markdown/spans.ts";
import { splitSpans } from "../../src/channels/markdown/split.ts";
import { formatForTelegram } from "../../src/channels/telegram/format.ts";
import { codeBlock, literal } from "../../src/text/strings.ts";
import { readText } from "../support/fakes/telegram.ts";

const seeded = { seed: 7, numRuns: 1000 };
const shown = (markdown: string) => textOf(parseMarkdown(markdown));
const html = (markdown: string) =>
  formatForTelegram(markdown)
    .map((part) => part.html)
    .join("");
const dense = (text: string) => text.replace(/\s/g, "");

const marks = [
  ...'*_~`[]()<>&|#-+=:.!\\"@ \t\n',
  ...["**", "~~", "```", "\n\n", "\n> ", "\n- ", "\n1. ", "\n# ", "    ", "\n---\n", "- [x] ", "<b>", "</b>"],
  ...[
    "&amp;",
    "&#27;",
    "www.",
    "https://example.test/a_b_",
    "kim_@example.test",
    "mailto:",
    "😀",
    "👨‍👩‍👧",
    "é",
    "a",
  ],
];
const soup = (...more: string[]) =>
  fc
    .array(fc.constantFrom(...marks, ...more), { maxLength: 40, size: "max" })
    .map((pieces) => pieces.join(""));

describe("formatting", () => {
  test.each([
    ["**From:** Kim <kim@example.test> & co", "<b>From:</b> Kim &lt;kim@example.test&gt; &amp; co"],
    ["<div>\n*hi*\n</div>", "&lt;div&gt;\n<i>hi</i>\n&lt;/div&gt;"],
    ["one\ntwo\n\nthree", "one\ntwo\n\nthree"],
    ["# Plan\n- a\n  - b\n- [x] c\n\n3. d\n4. e", "<b>Plan</b>\n• a\n   • b\n☑ c\n\n3. d\n4. e"],
    ["> a\n> > b\n\nc", "<blockquote>a\nb</blockquote>\n\nc"],
    ["```ts\na < b\n```\n`x`", '<pre><code class="language-ts">a &lt; b</code></pre>\n<code>x</code>'],
    ["![cat](https://example.test/c?a&b)", '<a href="https://example.test/c?a&amp;b">cat</a>'],
    ["[Kim](tg://user?id=1)", "Kim (tg://user?id=1)"],
    ["https://example.test/__init__/a", "https://example.test/__init__/a"],
    ["~5~ or ~~6~~", "~5~ or <s>6</s>"],
    ["[1]: https://example.test", "[1]: https://example.test"],
    ["|Item|Cost|\n|-|-:|\n|Tea|3|", "<pre>Item  Cost\n────  ────\nTea      3</pre>"],
    ["|A|B|\n|-|-|\n|茶|1|\n|水|2|", "<b>A</b>: 茶\n<b>B</b>: 1\n\n<b>A</b>: 水\n<b>B</b>: 2"],
    ["#", "#"],
    ["```js app.js\nx\n```", 'app.js\n<pre><code class="language-js">x</code></pre>'],
    ["|a|\n|-|\n|b|c|", "<pre>|a|\n|-|\n|b|c|</pre>"],
  ])("renders %j", (markdown, expected) => expect(html(markdown)).toBe(expected));

  test("literal text comes back exactly, with no style", async () => {
    await fc.assert(
      fc.property(fc.oneof(soup("\r", "\u00a0", "\u2028"), fc.string({ unit: "grapheme" })), (text) => {
        expect(parseMarkdown(literal(text))).toEqual([{ text, style: {} }]);
      }),
      seeded,
    );
  });

  test("a code block comes back exactly, but for its last line break", async () => {
    await fc.assert(
      fc.property(
        soup().filter((text) => text.trim() !== ""),
        (text) => {
          const block = { text: text.replace(/\n$/, ""), style: { block: { language: "diff" } } };
          expect(parseMarkdown(codeBlock(text, "diff"))).toEqual([block]);
        },
      ),
      seeded,
    );
  });

  test("no word is lost, whatever markup surrounds it", async () => {
    const words = (text: string) => text.split("語").length - 1;
    await fc.assert(
      fc.property(soup(" 語 ", "語", "[語](https://example.test)", "\n|語|b|\n|-|-|\n"), (markdown) => {
        const plain = formatForTelegram(markdown).map((part) => part.plain);
        expect(words(plain.join(""))).toBeGreaterThanOrEqual(words(markdown));
      }),
      seeded,
    );
  });

  test.each(["*", "[", "*a ", "**a *b ", "~~a ", "> ", "- ", "[a](", "`a``", "|a"])(
    "a flood of %j keeps the words around it",
    (unit) => {
      const text = shown(`first\n\n${unit.repeat(100_000 / unit.length)}last`);
      expect([text.slice(0, 5), text.slice(-4)]).toEqual(["first", "last"]);
    },
  );
});

describe("splitting", () => {
  const split = (markdown: string, length: number) =>
    splitSpans(parseMarkdown(markdown), { length, fits: () => true }).map(textOf);

  test("prefers paragraphs to sentences, and sentences to words", () => {
    expect(split("One two three.\n\nFour. Five six", 24)).toEqual(["One two three.\n\n", "Four. Five six"]);
    expect(split("One two three. Four five six", 24)).toEqual(["One two three. ", "Four five six"]);
  });

  test("keeps a joined emoji whole", () => {
    expect(split("👨‍👩‍👧".repeat(3), 20)).toEqual(["👨‍👩‍👧👨‍👩‍👧", "👨‍👩‍👧"]);
  });

  test("keeps to any renderer's limit and loses nothing", async () => {
    const render = (spans: Span[]) =>
      spans.map(({ text, style }) => (style.bold ? `**${text}**` : text)).join("");
    await fc.assert(
      fc.property(soup(), fc.integer({ min: 8, max: 60 }), (markdown, length) => {
        const messages = splitSpans(parseMarkdown(markdown), {
          length,
          fits: (s) => render(s).length <= length,
        });
        for (const message of messages) {
          expect(render(message).length).toBeLessThanOrEqual(length);
          expect(textOf(message)).not.toMatch(/\p{Surrogate}/u);
        }
        expect(dense(textOf(messages.flat()))).toBe(dense(shown(markdown)));
      }),
      seeded,
    );
  });

  test("Telegram takes every part, formatted or plain, and together they hold the whole text", async () => {
    const piece = fc.tuple(soup(`[a](https://example.test/${"&".repeat(900)})`, "\ud83d"), fc.nat(120));
    await fc.assert(
      fc.property(fc.array(piece, { maxLength: 3 }), (pieces) => {
        const markdown = pieces.map(([text, times]) => text.repeat(times)).join("");
        const seen = formatForTelegram(markdown).map((part) => {
          readText(part.plain);
          return readText(part.html, "HTML").text;
        });
        expect(dense(seen.join(""))).toBe(dense(shown(markdown)));
      }),
      { ...seeded, numRuns: 100 },
    );
  });
});
