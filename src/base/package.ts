import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

function rootAbove(folder: string): string {
  return existsSync(join(folder, "package.json")) ? folder : rootAbove(dirname(folder));
}

/** The installed package, which holds the first-run template and the built-in skills. */
export const packageRoot: string = rootAbove(import.meta.dirname);
