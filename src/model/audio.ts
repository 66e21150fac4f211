import { type OpenAI, toFile } from "openai";
import * as z from "zod";
import { MINUTE } from "../base/time.ts";
import { connect, type Target } from "./endpoint.ts";
import { classify } from "./failures.ts";

/** Both throw a ModelError, or the signal's reason. */
export type Transcribe = (name: string, bytes: Uint8Array, signal: AbortSignal) => Promise<string>;
/** Resolves with Ogg Opus. */
export type Speak = (text: string, signal: AbortSignal) => Promise<Uint8Array>;

const TIMEOUT_MS = 2 * MINUTE;
const transcriptSchema = z.object({ text: z.string() });

export function transcriberAt(target: Target): Transcribe {
  return (name, bytes, signal) =>
    ask(target, signal, async ({ audio }, options) => {
      // Servers go by the extension, and not all know these two for Ogg.
      const file = await toFile(bytes, name.replace(/\.(oga|opus)$/i, ".ogg"));
      const answer = await audio.transcriptions.create({ model: target.model, file }, options);
      return transcriptSchema.parse(answer).text.trim();
    });
}

export function speakerAt(target: Target, voice: string): Speak {
  return (input, signal) =>
    ask(target, signal, async ({ audio }, options) => {
      const request = { model: target.model, input, voice, response_format: "opus" as const };
      return new Uint8Array(await (await audio.speech.create(request, options)).arrayBuffer());
    });
}

async function ask<Result>(
  target: Target,
  signal: AbortSignal,
  request: (client: OpenAI, options: OpenAI.RequestOptions) => Promise<Result>,
): Promise<Result> {
  try {
    return await request(connect(target, TIMEOUT_MS), { signal, maxRetries: 1 });
  } catch (error) {
    signal.throwIfAborted();
    throw classify(error, target);
  }
}
