import { redact } from "../base/log.ts";

/** Takes secrets out of a program's output: as they are, and as a URL or JSON would hold them. */
export function redactSpellings(text: string, secrets: readonly string[]): string {
  const spellings = secrets
    .filter(Boolean)
    .flatMap((secret) => [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)]);
  // Longest first, so that a secret which holds another goes whole.
  return redact(
    text,
    spellings.sort((a, b) => b.length - a.length),
  );
}
