import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { hasCode, messageOf } from "../base/errors.ts";
import { rememberAddress } from "./address.ts";
import type { Services } from "./services.ts";

export interface Listening {
  /** A line for the operator. */
  greeting: string;
  isUp: boolean;
  close(): Promise<void>;
}

/** Listens at once, and loads the routes at the first request. If it cannot listen, the greeting says why. */
export async function listen(parts: Omit<Services, "onClose">): Promise<Listening> {
  const closers: (() => void)[] = [];
  const services: Services = { ...parts, onClose: (close) => void closers.push(close) };
  const { core } = services;
  const { MULL_HOST: host, MULL_PORT: port, MULL_PUBLIC_URL: publicUrl } = core.settings;
  // Among several nodes, the others still serve it.
  const forgetAddress = async (): Promise<void> =>
    core.store.cluster ? undefined : rememberAddress(core, "");
  let loading: Promise<RequestListener> | undefined;
  const server = createServer((request, response) => {
    loading ??= import("./http.ts").then(({ requestListener }) => requestListener(services));
    loading
      .then((listener) => listener(request, response))
      .catch((err: unknown) => {
        core.log.error({ err }, "could not answer a request");
        response.destroy();
      });
  });

  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    await forgetAddress();
    const cause = hasCode(error, "EADDRINUSE")
      ? `port ${port} is in use. Set MULL_PORT to another`
      : `Mull cannot listen on ${host}:${port} (${messageOf(error)}). Check MULL_HOST and MULL_PORT`;
    return {
      greeting: `The console and the API are off, because ${cause}.`,
      isUp: false,
      close: async () => {},
    };
  }

  const bound = server.address() as AddressInfo;
  const local = ["0.0.0.0", "::"].includes(host) ? "localhost" : host.includes(":") ? `[${host}]` : host;
  const address = publicUrl ? new URL(publicUrl).origin : `http://${local}:${bound.port}`;
  await rememberAddress(core, address);
  return {
    greeting: `The console is at ${address} (\`mull console\` prints a login link).`,
    isUp: true,
    async close(): Promise<void> {
      server.close();
      server.closeAllConnections();
      for (const close of closers) close();
      await forgetAddress();
    },
  };
}
