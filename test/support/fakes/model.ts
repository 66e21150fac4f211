import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

export interface Recorded {
  path: string;
  body: any;
  /** Characters of the raw body. */
  size: number;
  headers: IncomingHttpHeaders;
  system: string;
  toolNames: string[];
  lastUser: string;
  /** The final message; its role is "user", "assistant" or "tool" on both APIs. */
  last: { role: string; text: string };
  isReview: boolean;
  /** The data URLs of its images. */
  images: string[];
}

export interface Answer {
  text?: string;
  /** A string in `args` is sent as it is, so it can be malformed. */
  calls?: { name: string; args: unknown; id?: string }[];
  reasoning?: string;
  finish?: string;
  /** Drops the connection after the text. */
  cut?: true;
  /** Goes silent after the text, or before the headers when there is none. */
  hang?: true;
  /** A pause before each event. */
  delayMs?: number;
}

export type Reply =
  | string
  | Answer
  | { status: number; error?: string | object; headers?: Record<string, string>; body?: string }
  /** Events sent as they are, with no closing `[DONE]` unless it is among them. */
  | { chunks: (object | string)[] };

export type Script = (request: Recorded) => Reply | Promise<Reply>;

export interface FakeModel {
  /** Ends in /v1. */
  url: string;
  /** Completions only, refused ones included. */
  requests: Recorded[];
  script: Script;
  /** What every voice note says. While unset, the server has no transcription endpoint. */
  transcript?: string;
  transcriptions: { model: string; name: string; bytes: Buffer }[];
  speeches: { model: string; input: string; voice: string; response_format: string }[];
  /** A text's vector. While unset, the server has no embeddings endpoint. */
  embed?: (text: string) => number[];
  embeddings: { model: string; input: string[]; encoding_format?: string }[];
  /** What GET /v1/models lists. */
  models: string[];
  /** When set, any other key gets a 401. */
  key?: string;
  close(): Promise<void>;
}

interface Turn {
  role: string;
  text: string;
  calls: string[];
  answers?: string;
}

function textOf(content: any): string {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");
}

function imagesOf(body: any): string[] {
  return (body.messages ?? body.input)
    .flatMap(({ content }: any) => (Array.isArray(content) ? content : []))
    .flatMap(({ image_url }: any) => image_url?.url ?? image_url ?? []);
}

function turnsOf(body: any): Turn[] {
  if (body.messages) {
    return body.messages.map((message: any) => ({
      role: message.role,
      text: textOf(message.content),
      calls: (message.tool_calls ?? []).map((call: any) => call.id),
      answers: message.tool_call_id,
    }));
  }
  const turns: Turn[] = [{ role: "system", text: body.instructions ?? "", calls: [] }];
  for (const item of body.input) {
    if (item.type === "function_call") {
      if (turns.at(-1)!.role !== "assistant") turns.push({ role: "assistant", text: "", calls: [] });
      turns.at(-1)!.calls.push(item.call_id);
    } else if (item.type === "function_call_output") {
      turns.push({ role: "tool", text: textOf(item.output), calls: [], answers: item.call_id });
    } else if (item.role) turns.push({ role: item.role, text: textOf(item.content), calls: [] });
  }
  return turns;
}

function pairingFault(turns: Turn[]): string | undefined {
  let open = new Set<string | undefined>();
  for (const turn of turns) {
    if (turn.role === "tool") {
      if (!open.delete(turn.answers)) return `The tool result ${turn.answers} follows no call.`;
    } else if (open.size > 0) break;
    else open = new Set(turn.calls);
  }
  return open.size > 0 ? `The tool calls ${[...open]} have no result.` : undefined;
}

function halves(text = ""): string[] {
  const characters = [...text];
  return [characters.splice(0, characters.length / 2).join(""), characters.join("")].filter(Boolean);
}

let serial = 0;

function callsOf({ calls = [] }: Answer): { id: string; name: string; json: string }[] {
  return calls.map(({ name, args, id = `call_${++serial}` }) => ({
    id,
    name,
    json: typeof args === "string" ? args : JSON.stringify(args),
  }));
}

/** One event of a chat completions stream. */
export function chunk(delta: object, finish: string | null = null): object {
  return { object: "chat.completion.chunk", choices: [{ index: 0, delta, finish_reason: finish }] };
}

function chatEvents(answer: Answer, input: number, output: number): (object | string)[] {
  const calls = callsOf(answer);
  const events = [
    ...halves(answer.reasoning).map((part) => chunk({ reasoning_content: part })),
    ...halves(answer.text).map((part) => chunk({ role: "assistant", content: part })),
    ...calls.flatMap(({ id, name, json }, index) => [
      chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
      ...halves(json).map((part) => chunk({ tool_calls: [{ index, function: { arguments: part } }] })),
    ]),
  ];
  if (answer.cut || answer.hang) return events;
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  const finish = answer.finish ?? (calls.length > 0 ? "tool_calls" : "stop");
  return [...events, chunk({}, finish), { choices: [], usage }, "[DONE]"];
}

function responsesEvents(answer: Answer, input: number, output: number): object[] {
  const deltas = halves(answer.text).map((delta) => ({ type: "response.output_text.delta", delta }));
  if (answer.cut || answer.hang) return deltas;
  const items: object[] = [];
  if (answer.reasoning) {
    items.push({ type: "reasoning", id: `rs_${++serial}`, summary: [], encrypted_content: answer.reasoning });
  }
  if (answer.text) {
    const content = [{ type: "output_text", text: answer.text, annotations: [] }];
    items.push({ type: "message", id: `msg_${++serial}`, role: "assistant", status: "completed", content });
  }
  for (const { id, name, json } of callsOf(answer)) {
    items.push({ type: "function_call", id: `fc_${++serial}`, call_id: id, name, arguments: json });
  }
  const status = answer.finish === "length" ? "incomplete" : "completed";
  const response = {
    status,
    output: items,
    incomplete_details: status === "incomplete" ? { reason: "max_output_tokens" } : null,
    usage: { input_tokens: input, output_tokens: output, input_tokens_details: { cached_tokens: 0 } },
  };
  return [
    ...deltas,
    ...items.map((item, output_index) => ({ type: "response.output_item.done", output_index, item })),
    { type: `response.${status}`, response },
  ];
}

function frame(event: object | string): string {
  return `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
}

function refuse(response: ServerResponse, reply: Extract<Reply, { status: number }>): void {
  const { status, error = "The scripted model failed.", headers, body } = reply;
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(body ?? JSON.stringify({ error: typeof error === "string" ? { message: error } : error }));
}

async function send(response: ServerResponse, request: Recorded, reply: Reply): Promise<void> {
  if (typeof reply === "string") return send(response, request, { text: reply });
  if ("status" in reply) return refuse(response, reply);
  if ("hang" in reply && !reply.text) return;
  response.writeHead(200, { "content-type": "text/event-stream" });
  if ("chunks" in reply) return void response.end(reply.chunks.map(frame).join(""));

  const answer = reply.cut ? { text: "This answer is cut", ...reply } : reply;
  const eventsOf = request.path.endsWith("/responses") ? responsesEvents : chatEvents;
  const tokens = [request.size, JSON.stringify(answer).length].map((size) => Math.ceil(size / 4));
  const frames = eventsOf(answer, tokens[0]!, tokens[1]!).map(frame);
  while (answer.delayMs && frames.length > 1) {
    await new Promise((resolve) => setTimeout(resolve, answer.delayMs));
    response.write(frames.shift());
  }
  if (answer.cut) response.write(frames.join(""), () => response.destroy());
  else if (answer.hang) response.write(frames.join(""));
  else response.end(frames.join(""));
}

/** A scripted OpenAI-compatible server on loopback. Like a real one, it refuses unpaired tool calls. */
export async function startFakeModel(script: Script = () => "ok"): Promise<FakeModel> {
  const server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, async (incoming, response) => {
    try {
      const bytes = await buffer(incoming);
      const raw = bytes.toString();
      const { url: path = "", headers } = incoming;
      const wrongKey = model.key !== undefined && headers.authorization !== `Bearer ${model.key}`;
      const unauthorized = {
        status: 401,
        error: { message: `Incorrect API key provided: ${headers.authorization}`, code: "invalid_api_key" },
      };
      if (path === "/v1/models") {
        if (wrongKey) return refuse(response, unauthorized);
        response.writeHead(200, { "content-type": "application/json" });
        return void response.end(
          JSON.stringify({ object: "list", data: model.models.map((id) => ({ id })) }),
        );
      }
      if (path.startsWith("/v1/audio/") && wrongKey) return refuse(response, unauthorized);
      if (path === "/v1/audio/transcriptions" && model.transcript !== undefined) {
        const form = await new Response(bytes, {
          headers: { "content-type": headers["content-type"]! },
        }).formData();
        const file = form.get("file") as File;
        const audio = Buffer.from(await file.arrayBuffer());
        model.transcriptions.push({ model: String(form.get("model")), name: file.name, bytes: audio });
        response.writeHead(200, { "content-type": "application/json" });
        return void response.end(JSON.stringify({ text: model.transcript }));
      }
      if (path === "/v1/embeddings" && model.embed) {
        if (wrongKey) return refuse(response, unauthorized);
        model.embeddings.push(JSON.parse(raw));
        const data = model.embeddings
          .at(-1)!
          .input.map((text, index) => ({ index, embedding: model.embed!(text) }));
        response.writeHead(200, { "content-type": "application/json" });
        return void response.end(JSON.stringify({ object: "list", data }));
      }
      if (path === "/v1/audio/speech") {
        model.speeches.push(JSON.parse(raw));
        response.writeHead(200, { "content-type": "audio/ogg" });
        return void response.end(`OggS${model.speeches.at(-1)!.input}`);
      }
      if (path !== "/v1/chat/completions" && path !== "/v1/responses") {
        return refuse(response, { status: 404, error: "Unknown path." });
      }
      const body = JSON.parse(raw);
      const turns = turnsOf(body);
      const toolNames: string[] = (body.tools ?? []).map((tool: any) => tool.function?.name ?? tool.name);
      const request: Recorded = {
        path,
        body,
        size: raw.length,
        headers,
        system: turns.find((turn) => turn.role === "system")?.text ?? "",
        toolNames,
        lastUser: turns.findLast((turn) => turn.role === "user")?.text ?? "",
        last: { role: turns.at(-1)!.role, text: turns.at(-1)!.text },
        isReview: toolNames.includes("conclude"),
        images: imagesOf(body),
      };
      model.requests.push(request);
      if (wrongKey) return refuse(response, unauthorized);
      const fault = pairingFault(turns);
      await send(response, request, fault ? { status: 400, error: fault } : await model.script(request));
    } catch (error) {
      if (response.headersSent) response.destroy();
      else refuse(response, { status: 400, error: `The fake model threw: ${error}` });
    }
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const model: FakeModel = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests: [],
    transcriptions: [],
    speeches: [],
    embeddings: [],
    script,
    models: ["fake-model"],
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
  return model;
}
