import { type Document, isMap, isNode, LineCounter, parseDocument } from "yaml";
import * as z from "zod";
import { messageOf, UserError } from "./errors.ts";
import type { Home } from "./home.ts";
import { readEnvFile, readOperatorFile } from "./settings.ts";

// Every value in the file is read as text, so that 007, 1.10 and `no` arrive as they were typed.

/** Text with its variables filled in. */
type Text = z.ZodType<string, string>;

const VARIABLE = /\$(\$?)\{(?:env:)?(\w+)(?::-([^}]*))?\}/g;
const AUDIENCE = /^(everyone|(telegram|slack|discord)(:(group:)?-?|-group-)\w+)$/i;

/** Settings by name. Names are matched in any case, and a blank value counts as unset. */
function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const names = Object.keys(shape);
  const error = (issue: { code?: string }): string =>
    issue.code === "unrecognized_keys"
      ? `is not a setting here. Check its indentation, remove it, or use one of: ${names.join(", ")}`
      : `must hold indented settings (${names.join(", ")}), each with a space after its colon`;
  return z.preprocess(
    (value, context) => {
      if (!isMapping(value)) return value;
      const settings = new Map<string, unknown>();
      for (const [typed, setting] of Object.entries(value)) {
        const name = names.find((known) => plain(known) === plain(typed)) ?? typed;
        if (settings.has(name))
          context.addIssue({ code: "custom", path: [typed], message: "is set twice. Keep one" });
        if (!isBlank(setting)) settings.set(name, setting);
      }
      return Object.fromEntries(settings);
    },
    z.strictObject(shape, { error }),
  );
}

function mapOf<Value>(value: z.ZodType<Value>): z.ZodType<Record<string, Value>> {
  return z.record(z.string(), value, { error: "must hold indented `name: value` lines" }).default({});
}

function oneOrMore<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.preprocess(
    (value) => (typeof value === "string" ? value.split(/[\s,]+/).filter(Boolean) : value),
    z.array(item, { error: "must be a list, such as [one, two]" }),
  );
}

function seconds(text: Text, fallback: number): z.ZodType<number> {
  const error = "must be a number of seconds from 1 to 3600";
  return text.transform(Number).pipe(z.number(error).min(1, error).max(3600, error)).default(fallback);
}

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
    disabled: z.stringbool({ error: "must be true or false" }).optional(),
  }).refine(({ command, url }) => !command !== !url, "needs either `command` or `url`, and not both");
}

export interface HookConfig {
  command: string;
  tools?: string[];
  timeout_seconds: number;
}

export type HooksConfig = Record<
  "before_tool" | "after_tool" | "before_change" | "after_change",
  HookConfig[]
>;

const NO_HOOKS: HooksConfig = { before_tool: [], after_tool: [], before_change: [], after_change: [] };

/** An event takes one hook or a list, and a hook may be just its command. */
function hooks(text: Text): z.ZodType<HooksConfig> {
  const hook = section({
    command: text,
    tools: oneOrMore(text).optional(),
    timeout_seconds: seconds(text, 10),
  });
  const list = z
    .preprocess(
      (value) => [value].flat().map((item) => (typeof item === "string" ? { command: item } : item)),
      z.array(hook),
    )
    .default([]);
  return section({ before_tool: list, after_tool: list, before_change: list, after_change: list }).default(
    NO_HOOKS,
  );
}

export interface Config {
  hooks: HooksConfig;
  mcp: Record<string, McpServerConfig>;
}

/** The one schema of `mull.yaml`. */
function configSchema(text: Text): z.ZodType<Config> {
  // A server that is turned off is not checked, so its variables need not be set.
  const isOn = ([, server]: [string, unknown]): boolean =>
    !Object.entries(server ?? {}).some(
      ([name, value]) => plain(name) === "disabled" && z.stringbool().safeParse(value).data,
    );
  const servers = z.preprocess(
    (value) => (isMapping(value) ? Object.fromEntries(Object.entries(value).filter(isOn)) : value),
    mapOf(mcpServer(text)),
  );
  return section({ mcp: servers, mcpServers: servers, hooks: hooks(text) }).transform(
    ({ mcp, mcpServers, ...rest }, context) => {
      for (const name of Object.keys(mcpServers).filter((key) => Object.hasOwn(mcp, key)))
        context.addIssue({
          code: "custom",
          path: ["mcpServers", name],
          message: "is also under mcp. Keep one",
        });
      return { ...rest, mcp: { ...mcp, ...mcpServers } };
    },
  );
}

/** Throws a UserError that gives each fault's line. Variables come from `env`, then from the home's `.env`. */
export function loadConfig(home: Home, env: NodeJS.ProcessEnv = process.env): Config {
  const source = readOperatorFile(home.configFile);
  if (source.trim() === "") return { mcp: {}, hooks: NO_HOOKS };
  const lineCounter = new LineCounter();
  const fault = (offset: number, message: string): string =>
    `${home.configFile}, line ${lineCounter.linePos(offset).line}: ${message}.`;

  // The library's own reports quote the line, which may hold a secret.
  const document = parseDocument(withSpaces(source), {
    schema: "failsafe",
    customTags: ["null"],
    merge: true,
    prettyErrors: false,
    lineCounter,
  });
  const [error] = [...document.errors, ...document.warnings];
  if (error)
    throw new UserError(
      fault(
        error.pos[0],
        SYNTAX_ADVICE[error.code] ??
          `${error.message}. Check the indentation, and quote a value that holds : # { or [`,
      ),
    );

  const result = configSchema(textWithVariables(home, env)).safeParse(contentOf(document, home) || {}, {
    jitless: true,
  });
  if (result.success) return result.data;
  const faults = result.error.issues.flatMap((issue) =>
    (issue.code === "unrecognized_keys" ? issue.keys.map((key) => [...issue.path, key]) : [issue.path]).map(
      (path) => fault(offsetOf(document, path), `${path.join(".") || "the file"} ${issue.message}`),
    ),
  );
  throw new UserError(faults.join("\n"));
}

const SYNTAX_ADVICE: Record<string, string> = {
  TAB_AS_INDENT: "tabs and spaces are mixed. Indent with spaces only",
  BAD_SCALAR_START: "a value that starts with @, % or ` needs quotes, and lines of ``` must go",
  DUPLICATE_KEY: "this name is set twice. Keep one",
  MULTIPLE_DOCS: "a second document starts here. Remove the --- line",
};

function contentOf(document: Document, home: Home): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw new UserError(`${home.configFile}: ${messageOf(error)}. Quote a value that starts with *.`);
  }
}

/** YAML takes only plain spaces before a key or a value. Tabs among spaces stay, since their width is unknown. */
function withSpaces(source: string): string {
  const text = source.replace(/^[ \t\u00a0]*(?:-|[\w.-]+:)?[ \u00a0]*/gm, (start) =>
    start.replaceAll("\u00a0", " "),
  );
  return /^ +[^\s#]/m.test(text) ? text : text.replace(/^\t+/gm, (tabs) => "    ".repeat(tabs.length));
}

function textWithVariables(home: Home, env: NodeJS.ProcessEnv): Text {
  const file = readEnvFile(home);
  const error = "must be text. Put it in quotes";
  return z
    .string({ error })
    .refine((text) => !/^[“”‘’„].*[“”‘’]$/.test(text), 'has curly quotes. Use straight ones (")')
    .transform((text, context) =>
      text.replace(VARIABLE, (whole, escaped: string, name: string, fallback: string | undefined) => {
        if (escaped) return whole.slice(1);
        const value = env[name] || file[name.toUpperCase()] || fallback;
        if (value === undefined)
          context.addIssue(`uses ${name}, which is not set. Add it to ${home.envFile}`);
        return value ?? "";
      }),
    );
}

/** Where the key at `path` stands, or else the nearest one above it. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => plain(String(key)) === plain(String(step)))
      : undefined;
    if (!isNode(pair?.key)) break;
    offset = pair.key.range?.[0] ?? offset;
    node = pair.value;
  }
  return offset;
}

function plain(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, "");
}

function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isBlank(value: unknown): boolean {
  return value === "" || value === null;
}
