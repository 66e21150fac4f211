import { useEffect, useMemo, useState } from "preact/hooks";

export interface Load<Data> {
  data: Data | undefined;
  error: Error | undefined;
  /** Keeps showing the present data until the new has come. */
  reload(): Promise<void>;
}

/** Loads whenever `inputs` change, and every `refreshMs` while the tab is in view. Only the newest answer counts. */
export function useLoad<Data>(load: () => Promise<Data>, inputs: unknown[], refreshMs?: number): Load<Data> {
  const [, redraw] = useState({});
  const state = useMemo(() => {
    let newest = 0;
    const state: Load<Data> = {
      data: undefined,
      error: undefined,
      async reload() {
        const turn = ++newest;
        const outcome = await load().then(
          (data) => ({ data, error: undefined }),
          (error: Error) => ({ error }),
        );
        if (turn !== newest) return;
        Object.assign(state, outcome);
        redraw({});
      },
    };
    return state;
  }, inputs);

  useEffect(() => {
    void state.reload();
    if (!refreshMs) return;
    const timer = setInterval(() => document.hidden || state.reload(), refreshMs);
    return () => clearInterval(timer);
  }, [state, refreshMs]);
  return { ...state };
}

/** A value once it has stopped changing, so that typing does not send a request for each key. */
export function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 250);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
