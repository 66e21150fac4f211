import * as z from "zod";
import { MINUTE } from "../base/time.ts";
import { connect, type Target } from "./endpoint.ts";
import { classify } from "./failures.ts";

export interface Embedder {
  /** Vectors can be compared only if they were made under the same name. */
  name: string;
  /** One vector for each text. Throws a ModelError, or the signal's reason. */
  embed(texts: string[], signal: AbortSignal): Promise<Float32Array[]>;
}

const itemSchema = z.object({ index: z.number().default(0), embedding: z.array(z.number()).min(1) });

export function embedderAt(target: Target): Embedder {
  return {
    name: `${target.baseUrl} ${target.model}`,
    async embed(input, signal) {
      try {
        // Left to itself the SDK asks for base64, and misreads the floats that some servers send all the same.
        const request = { model: target.model, input, encoding_format: "float" as const };
        const { data } = await connect(target, MINUTE).embeddings.create(request, { signal });
        const items = z.array(itemSchema).length(input.length).parse(data);
        return items.sort((a, b) => a.index - b.index).map(({ embedding }) => Float32Array.from(embedding));
      } catch (error) {
        signal.throwIfAborted();
        throw classify(error, target);
      }
    },
  };
}
