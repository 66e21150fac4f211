/** What a store that several machines share offers beside its tables. */
export interface Cluster {
  /** From now on this process shares its work with the other nodes. Call it once all workers exist. */
  join(): Promise<void>;
  /** Takes no more work from other nodes. */
  leave(): void;
  /** Starts work that owes nothing to its caller's locks. Once `lost` fires, it can write nothing more. */
  afresh<Result>(work: (lost: AbortSignal) => Result): Result;
  /** Throws unless the caller still holds the locks that it took. */
  confirm(): Promise<void>;
  /** Tells every process, this one too, in order within a topic. It may be lost, and must be under 8 kB. */
  publish(topic: string, message?: string): void;
  /** Returns the function that unsubscribes. */
  subscribe(topic: string, listener: (message: string) => void): () => void;
  tidy(): Promise<void>;
}
