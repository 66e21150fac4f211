import type { ResultFacts } from "./tool.ts";

/** What a run had before it when it chose a call. */
export interface Seen {
  /** Where some of its outside text comes from. A run with any is exposed. */
  exposedTo?: string;
  /** What the person asked of this run, in their own words. */
  request: string;
  /** Texts whose addresses no outside text can have shaped: the person's words, and what search returned. */
  vouching: string[];
  /** Hosts that it may reach at any address. */
  hosts?: string[];
}

/** Adds tool results, or other things that were shown, to what has been seen. */
export function afterSeeing(seen: Seen, shown: readonly ResultFacts[]): Seen {
  return {
    ...seen,
    exposedTo: seen.exposedTo ?? shown.values().map(exposureIn).find(Boolean),
    vouching: [...seen.vouching, ...shown.flatMap(({ addresses = [] }) => addresses)],
  };
}

export function exposureIn({ source, passages, exposedTo }: ResultFacts): string | undefined {
  return source ?? passages?.find(({ isUnexposed }) => !isUnexposed)?.source ?? exposedTo;
}

/** As people and models type them, with or without a scheme. */
export function webAddressOf(typed: string): URL | undefined {
  const text = typed.trim();
  return URL.parse(/^[a-z][\w+-]*:(?!\d)/i.test(text) ? text : `https://${text}`) ?? undefined;
}

const WITH_SCHEME = String.raw`https?://[^\s<>"\x60|，。、「」]+`;
const BARE = String.raw`(?<![\w@./-])(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}(?::\d+)?(?:[/?][^\s<>"\x60|，。、「」]*)?(?![\w@])`;
const ADDRESS = new RegExp(`${WITH_SCHEME}|${BARE}`, "gi");

/** Each with and without the punctuation that may belong to the sentence around it. */
export function addressesIn(text: string): URL[] {
  return (text.replaceAll("](", "] (").match(ADDRESS) ?? [])
    .flatMap((typed) => {
      const ending = /[.,;:!?)\]'*_»”’]{0,6}$/.exec(typed)?.[0] ?? "";
      return Array.from({ length: ending.length + 1 }, (_, cut) => typed.slice(0, typed.length - cut));
    })
    .flatMap((typed) => webAddressOf(typed) ?? []);
}

/** The arguments of a call that are addresses, by their form or their name. */
export function addressesAmong(value: unknown, name = ""): string[] {
  if (typeof value === "string") {
    const isNamed = /url|uri|href|link|host|domain|site|endpoint/i.test(name);
    return isNamed ? [value] : (value.match(/\b[a-z]+:\/\/[^\s"']+/gi) ?? []);
  }
  const parts = value && typeof value === "object" ? Object.entries(value) : [];
  return parts.flatMap(([key, part]) => addressesAmong(part, Array.isArray(value) ? name : key));
}

export function hostOf({ host }: URL): string {
  return host.replace(/^www\./, "");
}

/** A bare name with the ending of a common file is no host. */
export function hostsIn(text: string): string[] {
  const named = addressesIn(
    text.replace(/(?<![\w./:-])[\w-]+\.(md|txt|csv|json|ya?ml|pdf|docx|xlsx|py|js|sh|html)\b/gi, ""),
  );
  return [...new Set(named.map(hostOf))].filter((host) => /[\w\]]$/.test(host));
}

/** The whole address must match, since any part that the model composed could carry a secret. */
export function isVouchedFor(url: URL, { vouching }: Seen): boolean {
  const keyOf = (one: URL): string => `${hostOf(one)}${one.pathname.replace(/\/$/, "")}${one.search}`;
  const key = keyOf(url);
  return vouching.some((text) => addressesIn(text).some((one) => keyOf(one) === key));
}
