import { type Document, isMap, isNode, LineCounter, parseDocument } from "yaml";
import * as z from "zod";
import { plain, section, type Text } from "./config/fields.ts";
import { hooks, NO_HOOKS } from "./config/hooks.ts";
import { mcpServers } from "./config/mcp.ts";
import { sshHosts } from "./config/ssh.ts";
import { messageOf, UserError } from "./errors.ts";
import type { Home } from "./home.ts";
import { readEnvFile, readOperatorFile } from "./settings.ts";

const VARIABLE = /\$(\$?)\{(?:env:)?(\w+)(?::-([^}]*))?\}/g;

export type Config = z.output<ReturnType<typeof configSchema>>;

/** The one schema of `mull.yaml`. */
function configSchema(text: Text) {
  const servers = mcpServers(text);
  return section({ mcp: servers, mcpServers: servers, hooks: hooks(text), ssh: sshHosts(text) }).transform(
    ({ mcp, mcpServers: pasted, ...rest }, context) => {
      for (const name of Object.keys(pasted).filter((key) => Object.hasOwn(mcp, key)))
        context.addIssue({
          code: "custom",
          path: ["mcpServers", name],
          message: "is also under mcp. Keep one",
        });
      return { ...rest, mcp: { ...mcp, ...pasted } };
    },
  );
}

/** Throws a UserError that gives each fault's line. Variables come from `env`, then from the home's `.env`. */
export function loadConfig(home: Home, env: NodeJS.ProcessEnv = process.env): Config {
  const source = readOperatorFile(home.configFile);
  if (source.trim() === "") return { mcp: {}, ssh: {}, hooks: NO_HOOKS };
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
export function withSpaces(source: string): string {
  const text = source.replace(/^[ \t\u00a0]*(?:-|[\w.-]+:)?[ \u00a0]*/gm, (start) =>
    start.replaceAll("\u00a0", " "),
  );
  return /^ +[^\s#]/m.test(text) ? text : text.replace(/^\t+/gm, (tabs) => "    ".repeat(tabs.length));
}

function textWithVariables(home: Home, env: NodeJS.ProcessEnv): Text {
  const file = readEnvFile(home);
  return z
    .string({ error: ({ input }) => (input === undefined ? "is missing" : "must be text. Put it in quotes") })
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
