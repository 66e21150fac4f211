import { type OpenAI, toFile } from "openai";
import * as z from "zod";
import { MINUTE } from "../../base/time.ts";
import type { Speak, Transcribe } from "../audio.ts";
import type { Target } from "../endpoint.ts";
import type { Embedder } from "../model.ts";
import { connect, failureOf } from "./client.ts";

const AUDIO = { timeout: 2 * MINUTE, maxRetries: 1 };
const transcriptSchema = z.object({ text: z.string() });
const vectorSchema = z.object({ index: z.number().default(0), embedding: z.array(z.number()).min(1) });

export function transcriberAt(target: Target): Transcribe {
  return (name, bytes, signal) =>
    ask(target, signal, async ({ audio }) => {
      // Servers go by the extension, and not all know these two for Ogg.
      const file = await toFile(bytes, name.replace(/\.(oga|opus)$/i, ".ogg"));
      const answer = await audio.transcriptions.create({ model: target.model, file }, { ...AUDIO, signal });
      return transcriptSchema.parse(answer).text.trim();
    });
}

export function speakerAt(target: Target, voice: string): Speak {
  return (input, signal) =>
    ask(target, signal, async ({ audio }) => {
      const request = { model: target.model, input, voice, response_format: "opus" as const };
      return (await audio.speech.create(request, { ...AUDIO, signal })).bytes();
    });
}

export function embedderAt(target: Target): Embedder {
  return {
    name: `${target.baseUrl} ${target.model}`,
    embed: (input, signal) =>
      ask(target, signal, async ({ embeddings }) => {
        // Left to itself the SDK asks for base64, and misreads the floats that some servers send all the same.
        const request = { model: target.model, input, encoding_format: "float" as const };
        const { data } = await embeddings.create(request, { timeout: MINUTE, signal });
        const items = z.array(vectorSchema).length(input.length).parse(data);
        return items.sort((a, b) => a.index - b.index).map(({ embedding }) => Float32Array.from(embedding));
      }),
  };
}

async function ask<T>(target: Target, signal: AbortSignal, send: (client: OpenAI) => Promise<T>): Promise<T> {
  try {
    return await send(connect(target));
  } catch (error) {
    signal.throwIfAborted();
    throw failureOf(error, target);
  }
}
