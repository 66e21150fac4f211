import { expect, test } from "vitest";
import { hostsIn, standsIn, webAddressOf } from "../../src/text/addresses.ts";

const stands = (address: string, text: string) => standsIn(webAddressOf(address)!, text);

test.each([
  "URL",
  "(URL).",
  "[a](URL)",
  "<URL|a>",
  "看看URL这个页面",
  "URLを要約して",
  "（URL）",
  "URL？",
  "URL?",
  "„URL“",
  "URL…",
  "URL—is",
  "URL👍",
  "URL,http://b.example",
  "**URL**",
  "URL/",
  "URL#top",
])("an address is found in %s", (sentence) =>
  expect(stands("https://a.example/x/y", sentence.replace("URL", "https://a.example/x/y"))).toBe(true),
);

test.each([
  ["https://www.a.example/", "see a.example."],
  ["http://localhost:3000/a", "localhost:3000/a"],
  ["https://xn--bcher-kva.example/", "Bücher.example"],
  ["https://a.example/Tea_(meal)", "https://a.example/Tea_%28meal%29"],
  ["https://a.example/K%C3%B6ln", "a.example/K%c3%b6ln, please"],
  ["https://a.example/?f=a|b", "https://a.example?f=a|b"],
  ["https://a.example/x/?q=1", "https://a.example/x/?q=1"],
])("%s is what %s means", (address, text) => expect(stands(address, text)).toBe(true));

test.each([
  ["https://a.example/x?q=secret", "https://a.example/x"],
  ["https://a.example/x#secret", "https://a.example/x"],
  ["https://secret@a.example/x", "https://a.example/x"],
  ["https://a.example/%78", "https://a.example/x"],
  ["https://a.example/X", "https://a.example/x"],
  ["https://a.example/x", "https://a.example/xy"],
  ["https://a.example/x", "https://a.example/x.pdf"],
  ["https://a.example", "a.example.net"],
  ["https://cher.example", "bücher.example"],
  ["https://a.example", "ana@a.example"],
])("%s does not stand in %s", (address, text) => expect(stands(address, text)).toBe(false));

test("a task's hosts are those that its text names", () => {
  const text =
    "Check https://www.a.example/x, bücher.example and localhost:3000. Mail ana@b.example, e.g. notes.md.";
  expect(hostsIn(text)).toEqual(["a.example", "xn--bcher-kva.example", "localhost:3000"]);
});
