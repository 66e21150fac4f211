import { UserError } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { Settings } from "../base/settings.ts";
import type { Speak, Transcribe } from "./audio.ts";
import type { Driver } from "./driver.ts";
import { isOpenAi, MAIN_SETTINGS, OPENAI_URL, type Target } from "./endpoint.ts";
import type { Embedder, Model } from "./model.ts";
import { chatDriver } from "./openai/chat-completions.ts";
import { responsesDriver } from "./openai/responses.ts";
import { embedderAt, speakerAt, transcriberAt } from "./openai/services.ts";
import { remoteModel } from "./remote-model.ts";
import { Breaker, withFallback, withRetries } from "./resilience.ts";
import { withVision } from "./vision.ts";

export interface Models {
  chat: Model;
  review: Model;
  transcribe?: Transcribe;
  speak?: Speak;
}

const DRIVERS: Record<Target["api"], (target: Target) => Driver> = {
  chat: chatDriver,
  responses: responsesDriver,
};

type Role = "REVIEW" | "FALLBACK" | "VISION" | "TRANSCRIPTION" | "SPEECH" | "EMBEDDING";

function usualApi(baseUrl: string): Target["api"] {
  return isOpenAi({ baseUrl }) ? "responses" : "chat";
}

function mainTarget(settings: Settings): Target {
  const baseUrl = settings.OPENAI_BASE_URL ?? OPENAI_URL;
  return {
    baseUrl,
    apiKey: settings.OPENAI_API_KEY,
    model: settings.MULL_MODEL ?? "",
    api: settings.MULL_MODEL_API === "auto" ? usualApi(baseUrl) : settings.MULL_MODEL_API,
    settings: MAIN_SETTINGS,
  };
}

/** What is unset comes from the main model, but its key and its API never leave its endpoint. */
function otherTarget(role: Role, settings: Settings, main: Target): Target | undefined {
  const names = {
    url: `MULL_${role}_BASE_URL`,
    key: `MULL_${role}_API_KEY`,
    model: `MULL_${role}_MODEL`,
  } as const;
  const [url, key, model] = [settings[names.url], settings[names.key], settings[names.model]];
  if (!url && !key && !model) return undefined;
  const baseUrl = url ?? main.baseUrl;
  const atMain = baseUrl === main.baseUrl;
  const sharesKey = atMain && !key;
  return {
    baseUrl,
    apiKey: sharesKey ? main.apiKey : key,
    model: model ?? main.model,
    api: atMain ? main.api : usualApi(baseUrl),
    settings: {
      url: url ? names.url : main.settings.url,
      key: sharesKey ? main.settings.key : names.key,
      model: names.model,
    },
  };
}

function withModel(target: Target, model: string, setting: string): Target {
  return { ...target, model, settings: { ...target.settings, model: setting } };
}

function requireSettings(main: Target, others: (Target | undefined)[]): void {
  const missing = new Set(main.model ? [] : ["MULL_MODEL is not set. Set it to the name of a model."]);
  for (const target of [main, ...others]) {
    if (!target || target.apiKey || !isOpenAi(target)) continue;
    const { key, url } = target.settings;
    missing.add(`${key} is not set. Set it, or set ${url} to an endpoint other than OpenAI's.`);
  }
  if (missing.size > 0) throw new UserError([...missing].join("\n"));
}

function embeddingTarget(settings: Settings): Target | undefined {
  return settings.MULL_EMBEDDING_MODEL ? otherTarget("EMBEDDING", settings, mainTarget(settings)) : undefined;
}

/** Apart from the other models, because searching needs none of them. */
export function createEmbedder(settings: Settings): Embedder | undefined {
  const target = embeddingTarget(settings);
  // With no key OpenAI could only refuse the texts, so they are not sent.
  return target && (target.apiKey || !isOpenAi(target)) ? embedderAt(target) : undefined;
}

/** Makes no request. Throws a UserError that names every missing setting. */
export function createModels(settings: Settings, log: Log): Models & { transcribe: Transcribe } {
  const main = mainTarget(settings);
  const review = otherTarget("REVIEW", settings, main);
  const fallback = otherTarget("FALLBACK", settings, main);
  const vision = otherTarget("VISION", settings, main);
  const usualTranscription = withModel(main, "whisper-1", "MULL_TRANSCRIPTION_MODEL");
  const transcription = otherTarget("TRANSCRIPTION", settings, usualTranscription) ?? usualTranscription;
  const usualSpeech = withModel(main, "tts-1", "MULL_SPEECH_MODEL");
  const speech = otherTarget("SPEECH", settings, usualSpeech) ?? (isOpenAi(main) ? usualSpeech : undefined);
  requireSettings(main, [review, fallback, vision, transcription, speech, embeddingTarget(settings)]);

  const breakers = new Map<string, Breaker>();
  const build = (target: Target): Model => {
    // Rate limits go by account, so a second key has a circuit of its own.
    const id = [target.baseUrl, target.model, target.apiKey].join("\n");
    const breaker = breakers.getOrInsertComputed(id, () => new Breaker(target.model, log));
    const model = remoteModel(target, DRIVERS[target.api](target), settings.MULL_MODEL_TIMEOUT_SECONDS);
    return breaker.guard(withRetries(model, log));
  };
  const chat = fallback ? withFallback(build(main), build(fallback), log) : build(main);
  return {
    chat: vision ? withVision(chat, build(vision)) : chat,
    // A review can wait, so a model that was chosen for reviews is never swapped for another.
    review: review ? build(review) : chat,
    transcribe: transcriberAt(transcription),
    speak: speech && speakerAt(speech, settings.MULL_SPEECH_VOICE),
  };
}
