import * as z from "zod";
import { flag, isMapping, mapOf, oneOrMore, plain, seconds, section, type Text } from "./fields.ts";

const AUDIENCE = /^(everyone|(telegram|slack|discord)(:(group:)?-?|-group-)\w+)$/i;
const TRANSPORT = /^(stdio|(streamable[-_]?)?http)$/i;

export type McpServerConfig = z.output<ReturnType<typeof mcpServer>>;

function mcpServer(text: Text) {
  const matching = (pattern: RegExp, error: string): Text => text.pipe(z.string().regex(pattern, error));
  const audience = oneOrMore(
    matching(
      AUDIENCE,
      "must be everyone, an account such as telegram:1001, or a group such as telegram-group-500",
    ),
  );
  return section({
    description: text.optional(),
    command: text.optional(),
    args: z.array(text, { error: 'must be a list, such as ["-y", "some-package"]' }).default([]),
    env: mapOf(text),
    cwd: text.optional(),
    url: text.pipe(z.url({ protocol: /^https?$/, error: "must start with http:// or https://" })).optional(),
    headers: mapOf(text),
    timeout_seconds: seconds(text, 60),
    /** Only these of its tools, by the server's own names. */
    tools: oneOrMore(text).optional(),
    share: audience.default([]),
    share_tools: mapOf(audience),
    // Other clients need it. Here `command` or `url` decides.
    type: matching(
      TRANSPORT,
      "must be stdio or http. For an SSE server, use its Streamable HTTP address",
    ).optional(),
    disabled: flag.optional(),
  }).refine(({ command, url }) => !command !== !url, "needs either `command` or `url`, and not both");
}

export function mcpServers(text: Text): z.ZodType<Record<string, McpServerConfig>> {
  // A server that is turned off is not checked, so its variables need not be set.
  const isOn = ([, server]: [string, unknown]): boolean =>
    !Object.entries(server ?? {}).some(
      ([name, value]) => plain(name) === "disabled" && flag.safeParse(value).data,
    );
  return z.preprocess(
    (value) => (isMapping(value) ? Object.fromEntries(Object.entries(value).filter(isOn)) : value),
    mapOf(mcpServer(text)),
  );
}
