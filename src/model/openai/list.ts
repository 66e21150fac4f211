import * as z from "zod";
import { MAIN_SETTINGS, OPENAI_URL } from "../endpoint.ts";
import { unavailable } from "../failures.ts";
import { ModelError } from "../model.ts";
import { connect, failureOf } from "./client.ts";

const TIMEOUT_MS = 5000;

const modelsSchema = z.array(z.object({ id: z.string() }));
// Together answers with a bare list, and Ollama with null while it has no model.
const listSchema = z.union([
  modelsSchema,
  z.object({ data: modelsSchema.nullable() }).transform(({ data }) => data ?? []),
]);

/** The names of an endpoint's models, sorted. Throws a ModelError. */
export async function listModels(given: { baseUrl?: string; apiKey?: string }): Promise<string[]> {
  const endpoint = { baseUrl: given.baseUrl || OPENAI_URL, apiKey: given.apiKey, settings: MAIN_SETTINGS };
  if (!/^https?:\/\//i.test(endpoint.baseUrl) || !URL.canParse(endpoint.baseUrl)) {
    throw new ModelError(
      "account",
      "OPENAI_BASE_URL must be an address that starts with http:// or https://.",
    );
  }
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const body = await connect(endpoint)
    .get<unknown>("/models", { signal })
    .catch((error) => {
      throw signal.aborted
        ? unavailable(endpoint, "did not list its models in time")
        : failureOf(error, endpoint);
    });
  const models = listSchema.safeParse(body).data;
  if (models) return [...new Set(models.map(({ id }) => id))].sort();
  throw new ModelError(
    "account",
    "That address lists no models. Check OPENAI_BASE_URL, which usually ends in /v1.",
  );
}
