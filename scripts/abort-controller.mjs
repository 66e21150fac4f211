// Node's own class, bundled in place of grammy's polyfill. node-fetch knows a signal by its constructor's
// name, and bundling renames the polyfill's.
export const { AbortController } = globalThis;
