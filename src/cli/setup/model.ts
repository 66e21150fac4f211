import { autocomplete, confirm, log, select, text } from "@clack/prompts";
import { type Settings, settingsSchema } from "../../base/settings.ts";
import { listModels } from "../../model/openai/list.ts";
import { plural } from "../../text/strings.ts";
import { findOllama } from "./ollama.ts";
import { ask, askSecret, check } from "./prompts.ts";

interface Endpoint {
  /** Undefined for OpenAI's own. */
  baseUrl: string | undefined;
  apiKey: string | undefined;
}

const baseUrlSchema = settingsSchema.shape.OPENAI_BASE_URL;

async function askForAddress(): Promise<string | undefined> {
  const address = await ask(
    text({
      message: "Its address",
      placeholder: "https://openrouter.ai/api/v1",
      validate: (value = "") => baseUrlSchema.safeParse(value.trim()).error?.issues[0]?.message,
    }),
  );
  return baseUrlSchema.parse(address.trim());
}

async function askForEndpoint(settings: Settings): Promise<Endpoint> {
  const present = { baseUrl: settings.OPENAI_BASE_URL, apiKey: settings.OPENAI_API_KEY };
  const ollama = await findOllama();
  const options = [
    (present.baseUrl || present.apiKey) && { value: "present", label: `Keep ${present.baseUrl ?? "OpenAI"}` },
    ollama && {
      value: "ollama",
      label: "Ollama",
      hint: `found, with ${plural(ollama.models.length, "model")}`,
    },
    { value: "openai", label: "OpenAI" },
    { value: "other", label: "Another OpenAI-compatible endpoint", hint: "OpenRouter, vLLM, llama.cpp…" },
  ].filter((option) => typeof option === "object");

  const choice = await ask(select({ message: "Where does your model run?", options }));
  if (choice === "present") return present;
  if (choice === "ollama") {
    log.info("Choose a model that can call tools.\nRun Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more.");
    return { baseUrl: ollama?.baseUrl, apiKey: undefined };
  }
  const baseUrl = choice === "other" ? await askForAddress() : undefined;
  const apiKey = await askSecret(baseUrl ? "API key (Enter if it needs none)" : "API key");
  return baseUrl || apiKey ? { baseUrl, apiKey } : askForEndpoint(settings);
}

async function askForName(models: string[], present: string | undefined): Promise<string> {
  const message = "Which model?";
  if (models.length === 0) {
    const validate = (name = ""): string | undefined => (name.trim() ? undefined : "Type the model's name.");
    return (await ask(text({ message, initialValue: present, validate }))).trim();
  }
  const options = models.map((value) => ({ value, label: value }));
  const initialValue = models.find((name) => name === present);
  if (models.length <= 10) return ask(select({ message, options, initialValue }));
  const validate = (name: unknown): string | undefined => (name ? undefined : "Choose one from the list.");
  return ask(autocomplete({ message, options, initialValue, validate, maxItems: 10 }));
}

export async function askForModel(settings: Settings): Promise<Record<string, string | undefined>> {
  const endpoint = await askForEndpoint(settings);
  const models = await check(
    "Asking for its models",
    endpoint.apiKey,
    () => listModels(endpoint),
    (names) => `It offers ${plural(names.length, "model")}`,
  );
  // Some endpoints chat well and list nothing.
  if (!models && !(await ask(confirm({ message: "Use it anyway?", initialValue: false })))) {
    return askForModel(settings);
  }
  return {
    OPENAI_BASE_URL: endpoint.baseUrl,
    OPENAI_API_KEY: endpoint.apiKey,
    MULL_MODEL: await askForName(models ?? [], settings.MULL_MODEL),
  };
}
