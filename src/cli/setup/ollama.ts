import { setTimeout as sleep } from "node:timers/promises";
import { listModels } from "../../model/openai/list.ts";

const PATIENCE_MS = 1500;

/** Reads OLLAMA_HOST as Ollama does: the port is 11434 unless a scheme or a port is given. */
export function ollamaUrl(host = ""): string | undefined {
  const given = host.trim().replace(/^(?=:\d+$|$)/, "127.0.0.1");
  const address = given.includes("://") ? given : `http://${given}`;
  const url = URL.parse(address);
  if (!url) return undefined;
  if (address !== given && !/:\d+(\/|$)/.test(given)) url.port = "11434";
  // The variable also tells the server where to listen.
  if (url.hostname === "0.0.0.0" || url.hostname === "[::]") url.hostname = "127.0.0.1";
  return `${url.href.replace(/(\/v1)?\/*$/, "")}/v1`;
}

export async function findOllama(): Promise<{ baseUrl: string; models: string[] } | undefined> {
  const baseUrl = ollamaUrl(process.env.OLLAMA_HOST);
  if (!baseUrl) return undefined;
  const listing = listModels({ baseUrl }).catch(() => undefined);
  const models = await Promise.race([listing, sleep(PATIENCE_MS, undefined, { ref: false })]);
  return models && { baseUrl, models };
}
