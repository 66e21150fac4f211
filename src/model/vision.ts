import type { Image, Model, ModelRequest } from "./model.ts";

const SIGNATURES: [mime: string, hex: RegExp][] = [
  ["image/jpeg", /^ffd8ff/],
  ["image/png", /^89504e47/],
  ["image/gif", /^47494638/],
  ["image/webp", /^52494646.{8}57454250/],
];

/** The type of an image that models take, going by its content, since names and platforms mislabel it. */
export function imageTypeOf(bytes: Buffer): string | undefined {
  const start = bytes.toString("hex", 0, 12);
  return SIGNATURES.find(([, hex]) => hex.test(start))?.[0];
}

export function imagesIn({ messages }: ModelRequest): Image[] {
  return messages.flatMap((message) => (message.role === "user" ? (message.images ?? []) : []));
}

export function withVision(main: Model, vision: Model): Model {
  return {
    name: main.name,
    complete: (request) => (imagesIn(request).length > 0 ? vision : main).complete(request),
  };
}
