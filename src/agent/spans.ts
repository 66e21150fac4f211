/** Names, ids and counts only: never the text of a message, or a tool's arguments. */
export type Attributes = Record<string, string | number>;

export type Tracer = <Result>(
  name: string,
  attributes: Attributes,
  work: () => Promise<Result>,
  describe?: (result: Result) => Attributes,
) => Promise<Result>;

let tracer: Tracer | undefined;

/** For the whole process, as in OpenTelemetry itself. */
export function setTracer(next: Tracer): void {
  tracer = next;
}

/** Just runs the work, unless traces are on. */
export const inSpan: Tracer = (name, attributes, work, describe) =>
  tracer ? tracer(name, attributes, work, describe) : work();
