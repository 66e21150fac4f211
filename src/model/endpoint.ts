import { type APIError, OpenAI } from "openai";
import { ModelError } from "./model.ts";

export const OPENAI_URL = "https://api.openai.com/v1";

export interface Endpoint {
  baseUrl: string;
  apiKey: string | undefined;
  /** The settings behind it, so that an error can name the one to fix. */
  settings: { url: string; key: string; model: string };
}

export const MAIN_SETTINGS: Endpoint["settings"] = {
  url: "OPENAI_BASE_URL",
  key: "OPENAI_API_KEY",
  model: "MULL_MODEL",
};

/** One model at one endpoint. */
export interface Target extends Endpoint {
  model: string;
  api: "chat" | "responses";
}

/** Whether the endpoint is on this domain or below it. */
export function isAt({ baseUrl }: Pick<Endpoint, "baseUrl">, domain: string): boolean {
  return `.${new URL(baseUrl).hostname}`.endsWith(`.${domain}`);
}

export function isOpenAi(endpoint: Pick<Endpoint, "baseUrl">): boolean {
  return isAt(endpoint, "api.openai.com");
}

class Client extends OpenAI {
  /** The SDK keeps only a body's `error`. Gemini wraps that in a list; vLLM and Mistral leave it out. */
  protected override makeStatusError(
    status: number,
    body: object | undefined,
    message: string | undefined,
    headers: Headers,
  ): APIError {
    const first = Array.isArray(body) ? body[0] : body;
    return super.makeStatusError(status, { error: first?.error ?? first }, message, headers);
  }
}

export function connect(endpoint: Endpoint, timeoutMs: number): OpenAI {
  const { baseUrl, apiKey, settings } = endpoint;
  if (apiKey && /[^ -~]/.test(apiKey)) {
    throw new ModelError("account", `${settings.key} holds a character that no key has. Paste it again.`);
  }
  return new Client({
    baseURL: baseUrl,
    // Whatever is left unset here, the SDK takes from the environment and sends to any endpoint.
    apiKey: apiKey || "none",
    defaultHeaders: { Authorization: apiKey ? `Bearer ${apiKey}` : null },
    ...(isOpenAi(endpoint) ? {} : { organization: null, project: null }),
    timeout: timeoutMs,
    maxRetries: 0,
    // Its own log prints the text of requests and answers.
    logLevel: "off",
  });
}
