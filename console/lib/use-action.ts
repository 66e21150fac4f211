import { useRef, useState } from "preact/hooks";

export interface Action {
  busy: boolean;
  error: Error | undefined;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** Runs what a person asked for, one thing at a time, and keeps its failure for them to read. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const running = useRef(false);
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    } finally {
      running.current = false;
    }
  }
  return { busy: state.busy, error: state.error, run };
}
