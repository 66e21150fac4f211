import { type DestinationStream, type Logger, pino } from "pino";
import { withoutSecrets } from "./secrets.ts";

/** Message text never goes into a log: ids, counts and error messages only. */
export type Log = Logger;

export const silentLog: Log = pino({ enabled: false });

export function redact(text: string, secrets: readonly string[]): string {
  return secrets.reduce((result, secret) => result.replaceAll(secret, "[redacted]"), text);
}

/** Secrets are removed by value and by shape from the finished line, since SDKs put them in URLs and error messages. */
export function createLog(level: string, secrets: readonly string[], destination: DestinationStream): Log {
  return pino(
    {
      level,
      base: { pid: process.pid },
      // The default serialiser copies every property, and SDK errors carry the request's text.
      serializers: {
        err: (error: unknown) =>
          error instanceof Error
            ? { type: error.constructor.name, message: error.message, stack: error.stack }
            : { message: String(error) },
      },
      hooks: { streamWrite: (line) => withoutSecrets(redact(line, secrets)) },
    },
    destination,
  );
}
