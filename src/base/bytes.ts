import { UserError } from "./errors.ts";

export const MB: number = 2 ** 20;

/** A response's body. Past the limit it stops reading, and throws. */
export async function readUpTo(response: Response, maxBytes: number): Promise<Buffer> {
  const declared = Number(response.headers.get("content-length")) || 0;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (Math.max(size, declared) > maxBytes)
      throw new UserError(`It is larger than the limit of ${Number((maxBytes / MB).toFixed(1))} MB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
