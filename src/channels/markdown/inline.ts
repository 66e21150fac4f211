import type { MarkedToken, Token, Tokens } from "marked";
import { type Span, type Style, textOf } from "./spans.ts";

/** A longer address is written out, so that a link always fits in a message. */
const LINKABLE = /^(https?:\/\/|mailto:)[^\s\p{Cc}]{1,1000}$/iu;
const NAMED: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

function decodeEntities(text: string): string {
  return text.replace(
    /&(?:(amp|lt|gt|quot|apos|nbsp)|#(\d{1,7}|x[\da-fA-F]{1,6}));/g,
    (entity, name, digits) => {
      if (name) return NAMED[name] ?? entity;
      const code = Number(`0${digits}`);
      const isCharacter = code > 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
      return isCharacter ? String.fromCodePoint(code) : entity;
    },
  );
}

function linkSpans(link: Tokens.Link | Tokens.Image, style: Style): Span[] {
  // Every platform finds bare addresses by itself, and `<kim@example.test>` keeps its brackets.
  if (!/^!?\[/.test(link.raw)) return [{ text: /^<https?:/i.test(link.raw) ? link.text : link.raw, style }];
  const href = decodeEntities(link.href);
  const linkable = LINKABLE.test(href);
  const label = inlineSpans(link.tokens, linkable ? { ...style, href } : style);
  const asides = [linkable ? "" : href, link.title].filter(Boolean);
  if (!textOf(label).trim()) return [{ text: [href, link.title].filter(Boolean).join(" "), style }];
  return [...label, ...asides.map((aside) => ({ text: ` (${aside})`, style }))];
}

export function inlineSpans(tokens: readonly Token[], style: Style): Span[] {
  return (tokens as MarkedToken[]).flatMap((token): Span[] => {
    switch (token.type) {
      case "strong":
        return inlineSpans(token.tokens, { ...style, bold: true });
      case "em":
        return inlineSpans(token.tokens, { ...style, italic: true });
      case "del":
        return inlineSpans(token.tokens, { ...style, strike: true });
      case "codespan":
        return [{ text: token.text, style: { ...style, code: true } }];
      case "link":
      case "image":
        return linkSpans(token, style);
      case "escape":
        return [{ text: token.text, style }];
      case "br":
        return [{ text: "\n", style }];
      case "checkbox":
        return [];
      default:
        return [{ text: decodeEntities(token.raw), style }];
    }
  });
}
