import { readUpTo } from "../base/bytes.ts";
import { UserError } from "../base/errors.ts";
import { MINUTE } from "../base/time.ts";

export interface DownloadOptions {
  headers?: Record<string, string>;
  maxBytes: number;
  signal: AbortSignal;
}

export interface Downloaded {
  bytes: Uint8Array;
  contentType: string;
}

const TIMEOUT_MS = 2 * MINUTE;

/** Fetches a platform's file. No error holds the address, since a token may be part of it. */
export async function download(url: string, options: DownloadOptions): Promise<Downloaded> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const signal = AbortSignal.any([options.signal, timeout]);
  let status: number;
  try {
    const response = await fetch(url, { headers: options.headers, signal });
    status = response.status;
    if (response.ok) {
      const contentType = response.headers.get("content-type") ?? "";
      return { bytes: await readUpTo(response, options.maxBytes), contentType };
    }
    await response.body?.cancel();
  } catch (error) {
    options.signal.throwIfAborted();
    if (error instanceof UserError) throw error;
    if (timeout.aborted) throw new UserError("The download took too long.");
    const code = (error as { cause?: { code?: string } }).cause?.code;
    throw new Error(`The download broke off (${code ?? "no reason given"}).`);
  }
  if (status >= 500) throw new Error(`The download failed (HTTP ${status}).`);
  throw new UserError(`The platform refused the download (HTTP ${status}).`);
}
