import { UserError } from "../base/errors.ts";
import type { Home } from "../base/home.ts";
import type { Settings } from "../base/settings.ts";

export function missingModel({ MULL_MODEL, OPENAI_API_KEY, OPENAI_BASE_URL }: Settings): string[] {
  const endpoint = "OPENAI_API_KEY for OpenAI, or OPENAI_BASE_URL for another OpenAI-compatible endpoint";
  return [
    ...(OPENAI_API_KEY || OPENAI_BASE_URL ? [] : [endpoint]),
    ...(MULL_MODEL ? [] : ["MULL_MODEL, the name of the model that chats"]),
  ];
}

/** Names everything that is missing at once, so that one more try is enough. */
export function refuseMissing(home: Home, missing: string[]): void {
  if (missing.length === 0) return;
  throw new UserError(
    [
      "Mull needs these settings:",
      ...missing.map((setting) => `  - ${setting}`),
      `Set them in the environment or in ${home.envFile}, or run \`mull init\` in a terminal.`,
      "`mull demo` needs none of them.",
    ].join("\n"),
  );
}
