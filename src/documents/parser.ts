// The entry point of the process that parses one document. isolation.ts starts it and ends it.
import { UserError } from "../base/errors.ts";
import { convert } from "./formats.ts";
import type { Job, Parsed } from "./isolation.ts";

const MOST_CHARACTERS = 8_000_000;

async function parse({ format, bytes, url }: Job): Promise<Parsed> {
  try {
    const text = await convert[format](Buffer.from(bytes), url);
    if (text.length <= MOST_CHARACTERS) return { text };
    return {
      fault: `holds more than ${MOST_CHARACTERS / 1e6} million characters. Split it into smaller files.`,
    };
  } catch (error) {
    if (error instanceof UserError) return { fault: error.message };
    // These are faults of the installation, and not of the document.
    if (/^ERR_(MODULE_NOT_FOUND|ACCESS_DENIED)$/.test(Object(error).code)) throw error;
    return { fault: `is damaged, or is not a ${format.toUpperCase()} file.` };
  }
}

process.on("disconnect", () => process.exit());
process.on("message", async (job: Job) => process.send?.(await parse(job)));
