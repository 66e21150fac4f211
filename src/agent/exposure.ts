import { keyOf, standsIn, webAddressOf } from "../text/addresses.ts";
import type { ResultFacts } from "./tool.ts";

/** What a run had before it when it chose a call. */
export interface Seen {
  /** Where some of its outside text comes from. A run with any is exposed. */
  exposedTo?: string;
  /** What the person asked of this run, in their own words. */
  request: string;
  /** Texts whose addresses no outside text can have shaped: above all, the person's words. */
  vouching: string[];
  /** Those that search returned, or that it has fetched already. */
  addresses?: string[];
  /** Hosts that it may reach at any address. */
  hosts?: string[];
}

/** Adds tool results, or other things that were shown, to what has been seen. */
export function afterSeeing(seen: Seen, shown: readonly ResultFacts[]): Seen {
  return {
    ...seen,
    exposedTo: seen.exposedTo ?? shown.values().map(exposureIn).find(Boolean),
    vouching: [...seen.vouching, ...shown.flatMap(({ vouching = [] }) => vouching)],
    addresses: [...(seen.addresses ?? []), ...shown.flatMap(({ addresses = [] }) => addresses)],
  };
}

export function exposureIn({ source, passages, exposedTo }: ResultFacts): string | undefined {
  return source ?? passages?.find(({ isUnexposed }) => !isUnexposed)?.source ?? exposedTo;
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

/** The whole address must match, since any part that the model composed could carry a secret. */
export function isVouchedFor(url: URL, { vouching, addresses = [] }: Seen): boolean {
  const keys = addresses.flatMap((address) => webAddressOf(address) ?? []).map(keyOf);
  return keys.includes(keyOf(url)) || vouching.some((text) => standsIn(url, text));
}
