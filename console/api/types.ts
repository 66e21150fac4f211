export type * from "../../src/server/contract/index.ts";
