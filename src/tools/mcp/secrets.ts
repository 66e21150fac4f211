import type { McpServerConfig } from "../../base/config/mcp.ts";
import { redactSpellings } from "../spellings.ts";

const SHORTEST_SECRET = 8;
const SECRET_NAME = /key|token|secret|pass|pwd|auth|credential|cookie/i;
/** Such as `/srv/notes`, `production` or `application/json`. Results hold these for other reasons. */
const PATH_OR_WORD = /^(\/.*|[a-z]+(\/[a-z]+)?)$/;

/** Takes a server's configured values out of what it says. */
export function withoutOwnSecrets(text: string, { url = "", env, headers }: McpServerConfig): string {
  const values = [...Object.entries(env), ...Object.entries(headers)].flatMap(([name, value]) => {
    const parts = [value, ...value.split(/\s+/)];
    return SECRET_NAME.test(name) ? parts : parts.filter((part) => !PATH_OR_WORD.test(part));
  });
  const secrets = [url, ...values].filter((secret) => secret.length >= SHORTEST_SECRET);
  return redactSpellings(text, secrets);
}
