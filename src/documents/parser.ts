// The entry point of the process that parses one document. isolation.ts starts it and ends it.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { UserError } from "../base/errors.ts";
import { convert } from "./formats.ts";
import type { Job, Limits, Parsed } from "./isolation.ts";

const MOST_CHARACTERS = 8_000_000;

// A thread, since a parser may never yield. It watches all memory: V8's limit leaves out unpacked buffers.
const WATCHDOG = `
  const { ms, megabytes } = require("node:worker_threads").workerData;
  setInterval(() => {
    if (process.uptime() * 1000 > ms || process.memoryUsage.rss() > megabytes * 2 ** 20)
      process.kill(process.pid, "SIGKILL");
  }, 20);`;

async function parse({ format, bytes, url }: Job): Promise<Parsed> {
  try {
    const text = await convert[format](Buffer.from(bytes), url);
    if (text.length <= MOST_CHARACTERS) return { text };
    return {
      fault: `holds more than ${MOST_CHARACTERS / 1e6} million characters. Split it into smaller files.`,
    };
  } catch (error) {
    if (error instanceof UserError) return { fault: error.message };
    if ((error as { code?: string }).code === "ERR_MODULE_NOT_FOUND") throw error;
    return { fault: `is damaged, or is not a ${format.toUpperCase()} file.` };
  }
}

process.on("disconnect", () => process.exit());
process.on("message", async (job: Job & { limits: Limits }) => {
  await once(new Worker(WATCHDOG, { eval: true, execArgv: [], workerData: job.limits }), "online");
  process.send?.(await parse(job));
});
