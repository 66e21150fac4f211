/** Both throw a ModelError, or the signal's reason. */
export type Transcribe = (name: string, bytes: Uint8Array, signal: AbortSignal) => Promise<string>;
/** Resolves with Ogg Opus. */
export type Speak = (text: string, signal: AbortSignal) => Promise<Uint8Array>;
