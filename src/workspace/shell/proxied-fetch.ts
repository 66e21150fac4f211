import { DefenseInDepthBox, type SecureFetch } from "just-bash";
import { fetch, ProxyAgent } from "undici";
import { readUpTo } from "../../base/bytes.ts";

/** What just-bash's `curl`, Python and JavaScript fetch with. Every request and redirect goes through the proxy. */
export function proxiedFetch(port: number, maxBytes: number): SecureFetch {
  const dispatcher = new ProxyAgent(`http://127.0.0.1:${port}`);
  const send: SecureFetch = async (
    url,
    { method, headers, body, followRedirects = true, timeoutMs, signal } = {},
  ) => {
    const timeout = timeoutMs ? [AbortSignal.timeout(timeoutMs)] : [];
    const response = await fetch(url, {
      ...{ dispatcher, method, body },
      headers: [...new Headers(headers)],
      redirect: followRedirects ? "follow" : "manual",
      signal: AbortSignal.any([...timeout, ...(signal ? [signal] : [])]),
    });
    return {
      status: response.status,
      statusText: response.statusText,
      headers: Object.fromEntries(response.headers),
      body: await readUpTo(response, maxBytes),
      url: response.url,
    };
  };
  // just-bash takes away globals that undici needs while a script runs.
  return (url, options) => DefenseInDepthBox.runTrustedAsync(() => send(url, options));
}
