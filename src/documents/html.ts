import { compile, type FormatCallback } from "html-to-text";
import { codeBlock } from "../text/strings.ts";

// The converters made for Markdown take quadratic time on a long page. This one does not.

const heading: FormatCallback = (element, walk, builder) => {
  builder.openBlock({ leadingLineBreaks: 2 });
  builder.addLiteral(`${"#".repeat(Number(element.name?.[1]))} `);
  walk(element.children, builder);
  builder.closeBlock({ trailingLineBreaks: 2 });
};

export function absolute(address: string, base: string | undefined): string {
  return base && URL.canParse(address, base) ? new URL(address, base).href : address;
}

const link: FormatCallback = (element, walk, builder) => {
  const address: string = element.attribs?.href ?? "";
  if (/^(#|data:|javascript:|$)/i.test(address)) return walk(element.children, builder);
  builder.addInline("[");
  walk(element.children, builder);
  // The library's types leave out the metadata that it hands to formatters.
  builder.addInline(`](${absolute(address, (builder as { metadata?: string }).metadata)})`);
};

const code: FormatCallback = (element, walk, builder) => {
  builder.openBlock({ isPre: true, leadingLineBreaks: 2 });
  walk(element.children, builder);
  builder.closeBlock({ trailingLineBreaks: 2, blockTransform: (text) => codeBlock(text) });
};

const row: FormatCallback = (element, walk, builder) => {
  const cells = element.children.filter(({ name }) => name === "td" || name === "th");
  // A row that holds a table is the page's layout, not data.
  const isLayout = cells.some(({ children }) => children.some(({ name }) => name === "table"));
  const isFirst = element.parent?.children.find(({ name }) => name === "tr") === element;
  const followsHead =
    element.parent?.name === "tbody" && element.parent.parent?.children.some(({ name }) => name === "thead");
  const rule = isFirst && !followsHead ? `\n|${" --- |".repeat(cells.length)}` : "";
  builder.openBlock({ leadingLineBreaks: 1 });
  for (const cell of cells) {
    if (!isLayout) builder.addInline(" | ");
    walk(cell.children, builder);
  }
  const inOneLine = (text: string): string => `${text.replace(/\s+/g, " ").trim()} |${rule}`;
  builder.closeBlock({ trailingLineBreaks: 1, blockTransform: isLayout ? undefined : inOneLine });
};

const picture: FormatCallback = ({ attribs }, _, builder) => {
  if (attribs?.alt) builder.addInline(`(image: ${attribs.alt})`);
};

const each = (selectors: string, format: string): { selector: string; format: string }[] =>
  selectors.split(" ").map((selector) => ({ selector, format }));

export const markdownOf: (html: string, base?: string) => string = compile({
  wordwrap: false,
  limits: { maxInputLength: undefined },
  formatters: { heading, link, code, row, picture },
  selectors: [
    ...each("title noscript template svg iframe", "skip"),
    ...each("h1 h2 h3 h4 h5 h6", "heading"),
    ...each("table dt dd figure", "block"),
    { selector: "a", format: "link" },
    { selector: "pre", format: "code" },
    { selector: "tr", format: "row" },
    { selector: "img", format: "picture" },
    { selector: "td > p", format: "inlineSurround", options: { suffix: " " } },
    { selector: "th > p", format: "inlineSurround", options: { suffix: " " } },
    { selector: "ul", options: { itemPrefix: "- " } },
  ],
});
