// npm run bench:load -- [SCENARIO...]
import { crowd } from "./crowd.ts";
import { limits } from "./limits.ts";
import { neighbours } from "./neighbours.ts";
import { build } from "./rig.ts";

const scenarios = new Map(Object.entries({ crowd, neighbours, limits }));
const names = process.argv.length > 2 ? process.argv.slice(2) : [...scenarios.keys()];
if (names.some((name) => !scenarios.has(name))) {
  console.error(`Usage: npm run bench:load -- [${[...scenarios.keys()].join("] [")}]`);
  process.exit(1);
}
const folder = build();
for (const name of names) await scenarios.get(name)!(folder);
