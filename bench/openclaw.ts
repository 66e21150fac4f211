import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import type { Program } from "./suite.ts";

const INTERFACES = "/proc/self/net/dev";

function refuse(reason: string): never {
  console.error(reason);
  process.exit(1);
}

function hasOnlyLoopback(): boolean {
  return (
    existsSync(INTERFACES) &&
    readFileSync(INTERFACES, "utf8")
      .match(/\S+(?=:)/g)
      ?.join() === "lo"
  );
}

/** OpenClaw's defaults, but for the fakes' addresses, and private chats open to all with one conversation each. */
function configFor(home: string, env: Record<string, string>): object {
  return {
    gateway: { mode: "local", bind: "loopback", auth: { mode: "token", token: "only-for-this-benchmark" } },
    logging: { file: join(home, "openclaw.log") },
    session: { dmScope: "per-channel-peer" },
    agents: { defaults: { model: { primary: `bench/${env.MULL_MODEL}` } } },
    models: {
      providers: {
        bench: {
          baseUrl: env.OPENAI_BASE_URL,
          apiKey: env.OPENAI_API_KEY,
          api: "openai-completions",
          models: [{ id: env.MULL_MODEL, name: env.MULL_MODEL, contextWindow: 200_000 }],
        },
      },
    },
    channels: {
      telegram: {
        botToken: env.TELEGRAM_BOT_TOKEN,
        apiRoot: env.TELEGRAM_API_ROOT,
        dmPolicy: "open",
        allowFrom: ["*"],
      },
    },
  };
}

/** How to start the OpenClaw that npm installed in this folder. Exits unless loopback is the only network. */
export function openClawIn(
  folder: string,
  node: string,
): (home: string, env: Record<string, string>) => Program {
  if (!hasOnlyLoopback())
    refuse(`OpenClaw runs only in a Linux network namespace that has nothing but loopback:
  unshare -rn sh -c 'ip link set lo up && npm run bench -- --openclaw FOLDER overhead prompts'`);
  const entry = resolve(folder, "node_modules", "openclaw", "openclaw.mjs");
  if (!existsSync(entry))
    refuse(`${entry} is missing. Run: npm install --ignore-scripts --prefix FOLDER openclaw`);
  if (!existsSync(node)) refuse(`${node} is missing. --openclaw-node takes the path of a Node program.`);
  return (home, env) => {
    for (const name of [".openclaw", "tmp"]) mkdirSync(join(home, name), { recursive: true });
    writeFileSync(join(home, ".openclaw", "openclaw.json"), JSON.stringify(configFor(home, env)));
    return {
      node: resolve(node),
      args: [entry, "gateway"],
      cwd: home,
      env: {
        PATH: dirname(resolve(node)) + delimiter + process.env.PATH,
        HOME: home,
        TMPDIR: join(home, "tmp"),
        OPENCLAW_DISABLE_BONJOUR: "1",
        OPENCLAW_NO_RESPAWN: "1",
      },
    };
  };
}
