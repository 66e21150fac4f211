import { setFlagsFromString } from "node:v8";

/**
 * `fetch` parses HTTP in WebAssembly. V8 optimises that after the first response, and the process keeps
 * about 8 MB from doing so, for a speed that a chat cannot notice.
 */
export function skipWasmOptimisation(): void {
  // Loads `fetch` first: once a flag has changed, Node's own modules lose their compiled cache.
  new Headers();
  setFlagsFromString("--liftoff-only");
}
