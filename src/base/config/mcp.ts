import * as z from "zod";
import { flag, isMapping, mapOf, oneOrMore, plain, seconds, section, type Text } from "./fields.ts";

const AUDIENCE = /^(everyone|(telegram|slack|discord)(:(group:)?-?|-group-)\w+)$/i;

export interface McpServerConfig {
  description?: string;
  command?: string;
  args: string[];
  env: Record<string, string>;
  cwd?: string;
  url?: string;
  headers: Record<string, string>;
  timeout_seconds: number;
  /** Only these of its tools, by the server's own names. */
  tools?: string[];
  share: string[];
  share_tools: Record<string, string[]>;
}

function mcpServer(text: Text): z.ZodType<McpServerConfig> {
  const audience = oneOrMore(
    text.pipe(
      z
        .string()
        .regex(
          AUDIENCE,
          "must be everyone, an account such as telegram:1001, or a group such as telegram-group-500",
        ),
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
    tools: oneOrMore(text).optional(),
    share: audience.default([]),
    share_tools: mapOf(audience),
    // Other clients need it. Here `command` or `url` decides.
    type: text
      .pipe(
        z
          .string()
          .regex(
            /^(stdio|(streamable[-_]?)?http)$/i,
            "must be stdio or http. For an SSE server, use its Streamable HTTP address",
          ),
      )
      .optional(),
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
