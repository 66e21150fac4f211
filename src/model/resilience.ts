import { setTimeout as sleep } from "node:timers/promises";
import {
  BrokenCircuitError,
  type CircuitBreakerPolicy,
  CircuitState,
  ConsecutiveBreaker,
  circuitBreaker,
  handleWhen,
} from "cockatiel";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { type Model, ModelError, type ModelErrorKind, type ModelReply, type ModelRequest } from "./model.ts";

const RETRY_PAUSES_MS = [300, 1200];
/** No retry starts later than this after the last sign of life, so that the person hears soon. */
const RETRY_WINDOW_MS = 5000;
const FAILURES_TO_OPEN = 3;
const OPEN_MS = 5000;
const TRIAL_WAIT_MS = 1000;

function failedAs(error: unknown, ...kinds: ModelErrorKind[]): error is ModelError {
  return error instanceof ModelError && kinds.includes(error.kind);
}

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
}

function watching(request: ModelRequest, onLife: () => void): ModelRequest {
  return {
    ...request,
    onProgress(text: string): void {
      onLife();
      request.onProgress?.(text);
    },
  };
}

/** A loop of its own, because cockatiel's retry cannot be aborted while it waits. */
export function withRetries(model: Model, log: Log): Model {
  return {
    name: model.name,
    async complete(request: ModelRequest): Promise<ModelReply> {
      let lastLife = performance.now();
      const watched = watching(request, () => {
        lastLife = performance.now();
      });
      for (const pauseMs of RETRY_PAUSES_MS) {
        try {
          return await model.complete(watched);
        } catch (error) {
          if (!failedAs(error, "unavailable")) throw error;
          const waitMs = error.retryAfterMs ?? Math.round(pauseMs * (0.75 + Math.random() / 2));
          if (performance.now() - lastLife + waitMs > RETRY_WINDOW_MS) throw error;
          log.warn({ model: model.name, reason: error.message, waitMs }, "retrying the model");
          await pause(waitMs, request.signal);
        }
      }
      return model.complete(watched);
    },
  };
}

/** Fails at once while a model is down, and lets one request through now and then as a trial. */
export class Breaker {
  private readonly policy: CircuitBreakerPolicy;
  private opened = { at: 0, reason: "" };
  /** The model has sent something since the circuit opened. */
  private alive = false;
  private trial: Promise<unknown> | undefined;

  constructor(model: string, log: Log) {
    this.policy = circuitBreaker(
      handleWhen((error) => failedAs(error, "unavailable")),
      { halfOpenAfter: OPEN_MS, breaker: new ConsecutiveBreaker(FAILURES_TO_OPEN) },
    );
    this.policy.onBreak((failure) => {
      this.opened = { at: Date.now(), reason: "error" in failure ? messageOf(failure.error) : "" };
      this.alive = false;
      log.warn({ model, reason: this.opened.reason }, "model circuit opened");
    });
    this.policy.onReset(() => log.info({ model }, "model circuit closed"));
  }

  guard(model: Model): Model {
    return { name: model.name, complete: (request) => this.complete(model, request) };
  }

  private get onTrial(): boolean {
    return this.policy.state === CircuitState.HalfOpen;
  }

  private async complete(model: Model, request: ModelRequest): Promise<ModelReply> {
    // cockatiel goes by the clock, so after that is set back it would stay open for as long.
    if (this.policy.state === CircuitState.Open && Date.now() < this.opened.at)
      this.policy.isolate().dispose();
    // cockatiel would hold these requests, deaf to their signal, for as long as the trial takes.
    if (this.onTrial && !this.alive) await Promise.race([this.trial, pause(TRIAL_WAIT_MS, request.signal)]);
    request.signal.throwIfAborted();
    if (this.onTrial) {
      if (this.alive) return model.complete(request);
      throw this.refusal();
    }
    const watched = watching(request, () => {
      this.alive = true;
    });
    const reply = this.policy.execute(() => model.complete(watched));
    if (this.onTrial) this.trial = reply.catch(() => undefined);
    return reply.catch((error) =>
      Promise.reject(error instanceof BrokenCircuitError ? this.refusal() : error),
    );
  }

  private refusal(): ModelError {
    const waitMs = this.onTrial ? TRIAL_WAIT_MS : Math.max(1, this.opened.at + OPEN_MS - Date.now());
    return new ModelError("unavailable", this.opened.reason, waitMs);
  }
}

export function withFallback(main: Model, fallback: Model, log: Log): Model {
  return {
    name: main.name,
    async complete(request: ModelRequest): Promise<ModelReply> {
      try {
        return await main.complete(request);
      } catch (first) {
        if (!failedAs(first, "unavailable", "account")) throw first;
        log.warn(
          { model: main.name, fallback: fallback.name, reason: first.message },
          "using the fallback model",
        );
        return fallback.complete(request).catch((second) => {
          // A shorter request, or one without images, can still get an answer from the fallback.
          if (!failedAs(second, "unavailable", "account", "rejected")) throw second;
          const waitMs =
            second.kind === "unavailable"
              ? Math.min(first.retryAfterMs ?? 0, second.retryAfterMs ?? 0)
              : first.retryAfterMs;
          const message = `${first.message} The fallback failed too: ${second.message}`;
          throw new ModelError(first.kind, message, waitMs || undefined);
        });
      }
    },
  };
}
