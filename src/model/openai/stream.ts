// What chat completions and the Responses API share.
import { APIError, type OpenAI } from "openai";
import type { Answer, Driver } from "../driver.ts";
import { digest, isOpenAi, type Target } from "../endpoint.ts";
import { complaintIn } from "../failures.ts";
import type { Image, Message, ModelRequest } from "../model.ts";
import { connect, failureOf } from "./client.ts";

/** Gathers one streamed answer. */
export interface Reader {
  /** Takes an event and returns the text that it adds. */
  read(event: unknown): string;
  /** Unset until the provider has said that the answer is over. */
  ending: Answer["ending"] | undefined;
  result(history: Message[]): Omit<Answer, "ending">;
}

/** A quirk is something that some servers refuse or demand. Each is learned from its complaint in `signs`. */
export function streamingDriver<Quirk extends string>(
  target: Target,
  signs: [Quirk, RegExp][],
  AnswerReader: new () => Reader,
  open: (client: OpenAI, request: ModelRequest, quirks: Quirk[]) => Promise<AsyncIterable<unknown>>,
): Driver {
  let client: OpenAI | undefined;
  let learned: Quirk[] = [];
  return {
    async answer(request, onText) {
      const quirks = [...learned];
      for (;;) {
        const reader = new AnswerReader();
        let hasText = false;
        try {
          client ??= connect(target);
          try {
            for await (const event of await open(client, request, quirks)) {
              const piece = reader.read(event);
              hasText ||= piece !== "";
              onText(piece);
            }
          } catch (error) {
            // After the ending only the usage can be lost, which is not worth a second answer.
            if (!reader.ending) throw error;
          }
          learned = quirks;
          return reader.ending && { ending: reader.ending, ...reader.result(request.messages) };
        } catch (error) {
          const failure = failureOf(error, target, request);
          const complaint = error instanceof APIError ? complaintIn(error) : "";
          const found = signs.find(([quirk, sign]) => !quirks.includes(quirk) && sign.test(complaint));
          if (failure.kind !== "rejected" || !found || hasText) throw failure;
          quirks.push(found[0]);
        }
      }
    },
  };
}

/** Strict servers refuse a parameter that they do not know, so only OpenAI gets this one. */
export function cacheParameter(target: Target, request: ModelRequest): { prompt_cache_key?: string } {
  return isOpenAi(target) ? { prompt_cache_key: digest(request.cacheKey) } : {};
}

export function dataUrl({ mime, base64 }: Image): string {
  return `data:${mime};base64,${base64}`;
}
