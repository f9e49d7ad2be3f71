import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, hasCode } from "./client";
import { lastNotice } from "./connection";

export interface Query<T> {
  /** Stays while a newer one loads, or fails to. */
  data?: T;
  error?: Error;
}

interface Options<T> {
  /** Load again at each notice of a change. */
  live?: boolean;
  /** Load again at this interval, in milliseconds. */
  every?: number | false;
  /** Load again whenever this differs. */
  version?: unknown;
  /** Keep the last target's data until the new one's is there. */
  smooth?: boolean;
  load?: (target: string, signal: AbortSignal) => Promise<T>;
}

/** Loads `target`, with at most one request under way. A hidden page waits until it shows again. */
export function useQuery<T>(target: string, options: Options<T> = {}): Query<T> {
  const { live, every, version, smooth } = options;
  const [state, setState] = useState<Query<T> & { target?: string }>({});
  const load = useRef(options.load ?? get<T>);
  load.current = options.load ?? get<T>;

  useLayoutEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    let wanted = 0;
    let served = 0;
    let wasUnanswered = false;
    const reload = async (): Promise<void> => {
      if (wanted++ > served) return;
      while (served < wanted && !signal.aborted) {
        const serving = wanted;
        const outcome: Query<T> = await load.current(target, signal).then(
          (data) => ({ data }),
          (error: unknown) => ({ error: error as Error }),
        );
        served = serving;
        wasUnanswered = hasCode(outcome.error, "gone");
        setState((old) => {
          if (signal.aborted) return old;
          const keeps = old.target === target && !hasCode(outcome.error, "not_found");
          return { target, data: keeps ? old.data : undefined, ...outcome };
        });
      }
    };
    const reloadIfShown = (): void => {
      if (!document.hidden) void reload();
    };
    void reload();
    const onNotice = (): void => {
      if (live || wasUnanswered) reloadIfShown();
    };
    const timer = every ? setInterval(reloadIfShown, every) : undefined;
    const unsubscribe = lastNotice.subscribe(onNotice);
    document.addEventListener("visibilitychange", onNotice, { signal });
    return () => {
      clearInterval(timer);
      unsubscribe();
      leaving.abort();
    };
  }, [target, live, every, version]);

  return state.target === target || smooth ? state : {};
}
