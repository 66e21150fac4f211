// A login link is `/#login=TOKEN`. The page posts the token to `login`, and drops it from the address.
// A failure has a status of 400 or more and a `Fault` as its body. 401 means that a new login is needed.

export type { Route } from "./route.ts";
export * from "./routes.ts";
export * from "./shapes.ts";
