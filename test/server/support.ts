import { expect, onTestFinished } from "vitest";
import { type Bot, eventually, startBot } from "../support/bot.ts";
import { type Mull, runMull } from "../support/mull.ts";

export const addressOf = (mull: Mull) => /console is at (\S+)/.exec(mull.stdout)![1]!;

export function clientOf(address: () => string, headers: Record<string, string> = {}) {
  const send = (method: string, path: string, body?: unknown, more: Record<string, string> = {}) =>
    fetch(address() + path, {
      method,
      headers: { ...headers, ...more },
      body:
        body instanceof Uint8Array
          ? new Uint8Array(body)
          : body === undefined
            ? undefined
            : JSON.stringify(body),
    });
  /** The body of an answer that must be a success. */
  const json = async (method: string, path: string, body?: unknown): Promise<any> => {
    const response = await send(method, path, body);
    const text = await response.text();
    expect(response.status, `${method} ${path}: ${text}`).toBe(200);
    return JSON.parse(text);
  };
  return {
    headers,
    send,
    json,
    get: (path: string) => json("GET", path),
    post: (path: string, body: unknown = {}) => json("POST", path, body),
    async status(method: string, path: string, body?: unknown, more?: Record<string, string>) {
      const response = await send(method, path, body, more);
      await response.body?.cancel();
      return response.status;
    },
    async follow(query = "") {
      const reader = (await send("GET", `/api/chat/events${query}`))
        .body!.pipeThrough(new TextDecoderStream())
        .getReader();
      onTestFinished(() => reader.cancel().catch(() => {}));
      let text = "";
      const ended = (async () => {
        for (let part = await reader.read(); !part.done; part = await reader.read()) text += part.value;
      })().catch(() => {});
      const events = () => [...text.matchAll(/^data: (.*)\n/gm)].map(([, data]) => JSON.parse(data!));
      const said = (words: string) =>
        eventually(() => {
          const event = events().find(
            ({ message }) => message?.from === "mull" && message.text.includes(words),
          );
          if (!event) throw new Error(`"${words}" is not in ${text}`);
          return event.message;
        });
      await eventually(() => expect(events()).not.toEqual([]));
      return { events, said, ended };
    },
  };
}

export async function startApi(env: Record<string, string | undefined> = {}) {
  const bot: Bot = await startBot(env);
  const address = () => addressOf(bot.mull);
  const client = (headers?: Record<string, string>) => clientOf(address, headers);
  const { stdout } = await runMull(["keys", "create", "tests", "--json"], { home: bot.home });
  const operator = client({ authorization: `Bearer ${JSON.parse(stdout).secret}` });
  return {
    bot,
    address,
    client,
    operator,
    async keyFor(space: string) {
      const { id, secret } = await operator.post("/api/keys", { name: "app", space });
      return { id, secret, ...client({ authorization: `Bearer ${secret}` }) };
    },
    async login(link: string) {
      const token = /#login=(\w+)/.exec(link)![1];
      const response = await client().send("POST", "/api/login", { token });
      const cookie = response.headers.get("set-cookie") ?? "";
      return { token, cookie, ...client({ cookie: cookie.split(";")[0]! }) };
    },
  };
}
