import { queryOf } from "../lib/route.ts";
import { ENDPOINTS } from "./endpoints.ts";
import type { BodyOf, QueryOf, ResponseOf } from "./types.ts";

type Name = keyof typeof ENDPOINTS;

interface Request<Route extends Name> {
  space?: string;
  id?: string;
  query?: QueryOf<Route>;
  body?: BodyOf<Route>;
  signal?: AbortSignal;
}

class ApiError extends Error {
  /** 0 when no answer came. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof ApiError && error.status === status;

/** Raised on `window` when the server no longer knows the caller. */
export const SIGNED_OUT = "mull:signed-out";

/** A pasted key lasts as long as its tab. A login link sets a cookie instead. */
export const STORED_KEY = "mull-key";

export async function send<Route extends Name>(name: Route, request: Request<Route> = {}): Promise<Response> {
  const { query, body, signal } = request;
  const [method, pattern = ""] = ENDPOINTS[name].split(" ");
  const path = pattern.replace(/{(space|id)}/g, (_, part: "space" | "id") =>
    encodeURIComponent(request[part] ?? ""),
  );
  const isFile = body instanceof Blob;
  const key = sessionStorage.getItem(STORED_KEY);
  const response = await fetch(path + queryOf(query ?? {}), {
    method,
    signal,
    headers: {
      ...(key && { authorization: `Bearer ${key}` }),
      ...(body && { "content-type": isFile ? "application/octet-stream" : "application/json" }),
    },
    body: isFile ? body : JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(0, "Mull is not answering. Check that it is running and that you are online.");
  });
  if (response.ok) return response;

  if (response.status === 401) dispatchEvent(new Event(SIGNED_OUT));
  // A proxy's error page is not JSON.
  const fault = (await response.json().catch(() => ({}))) as { error?: string };
  throw new ApiError(response.status, fault.error ?? `The server answered with status ${response.status}.`);
}

export async function api<Route extends Name>(
  name: Route,
  request?: Request<Route>,
): Promise<ResponseOf<Route>> {
  return (await send(name, request)).json();
}

/** A plain link could not carry a pasted key. */
export async function download(space: string, path: string): Promise<void> {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await send("download", { space, query: { path } })).blob());
  link.download = path.split("/").at(-1) ?? path;
  link.click();
  URL.revokeObjectURL(link.href);
}
