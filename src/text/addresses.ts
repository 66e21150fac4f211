import { domainToUnicode } from "node:url";
import { isUnspaced } from "./words.ts";

/** As people and models type them, with or without a scheme. */
export function webAddressOf(typed: string): URL | undefined {
  const text = typed.trim();
  return URL.parse(/^[a-z][\w+-]*:(?!\d)/i.test(text) ? text : `https://${text}`) ?? undefined;
}

export function withoutFragment(typed: string): string {
  return typed.replace(/#.*/s, "");
}

export function hostOf({ host }: URL): string {
  return host.replace(/^www\./, "");
}

const LABEL = String.raw`[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\d-]{1,63}`;
const AFTER_SCHEME = String.raw`(?<=https?://)(?:${LABEL}\.){0,8}${LABEL}(?::\d+)?`;
const BARE = String.raw`(?<![\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\d_@./-])(?:(?:${LABEL}\.){1,8}(?:[a-z]{2,24}|рф)(?![\w@])(?::\d+)?|(?:localhost|[\d.]{7,15}):\d+)`;
const FILE_NAME = /^[^.]+\.(md|txt|csv|json|ya?ml|pdf|docx|xlsx|py|js|sh|html)$/i;

/** The hosts that a text names. A bare name with the ending of a common file is none. */
export function hostsIn(text: string): string[] {
  const named = text
    .matchAll(new RegExp(`(${AFTER_SCHEME})|${BARE}`, "giu"))
    .filter(([name, afterScheme]) => afterScheme || !FILE_NAME.test(name))
    .flatMap(([name]) => [webAddressOf(name) ?? []].flat());
  return [...new Set(named.map(hostOf))];
}

/** The same for two spellings of one address. */
export function keyOf(url: URL): string {
  return `${url.username}${url.password}@${hostOf(url)}${restOf(url)}`;
}

/** Whether all of an address stands in a text, whatever punctuation or script is around it. */
export function standsIn(url: URL, text: string): boolean {
  if (url.username || url.password) return false;
  const plain = unescaped(text);
  const rest = restOf(url);
  const port = url.port && `:${url.port}`;
  const hosts = [url.hostname, domainToUnicode(url.hostname)].map(
    (name) => name.replace(/^www\./, "") + port,
  );
  for (const found of plain.matchAll(
    new RegExp(`(?:www\\.)?(?:${hosts.map(RegExp.escape).join("|")})`, "gi"),
  )) {
    const previous = plain[found.index - 1] ?? " ";
    const isStart = !/[\p{L}\d_@.-]/u.test(previous) || isUnspaced(previous);
    const following = plain.slice(found.index + found[0].length).replace(/^([^\s?#]*)\/(?=[?#])/, "$1");
    if (isStart && following.startsWith(rest) && endsAddress(following.slice(rest.length, rest.length + 8)))
      return true;
  }
  return false;
}

/** Punctuation ends an address only if no more of it follows. */
function endsAddress(following: string): boolean {
  return /^\/?(?:$|[\s#,|<>"`\])]|[^\0-\x7f]|[.;:!?'*_]+(?:$|[^\w/=&%-]))/.test(following);
}

function restOf({ pathname, search, hash }: URL): string {
  return unescaped(pathname.replace(/\/$/, "") + search + hash);
}

/** A needless escape of a letter or digit stays, since a choice of those could spell out a secret. */
function unescaped(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, (escapes) => {
    const decoded = Buffer.from(escapes.replaceAll("%", ""), "hex").toString();
    return /[a-z\d\ufffd]/i.test(decoded) ? escapes : decoded;
  });
}
