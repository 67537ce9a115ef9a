import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Job, run } from "../jobs";
import { Resource } from "../state/resource";
import { useStore } from "../state/store";

/** An element's inner size. It keeps the last one while another tab shows and ours is 0 px high. */
export function useSize(element: RefObject<HTMLElement | null>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const target = element.current;
    if (!target) return;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = target;
      if (width && height)
        setSize((last) => (last.width === width && last.height === height ? last : { width, height }));
    };
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return size;
}

/** A Resource that lasts until `inputs` change or the component goes. */
export function useResource<T>(
  request: (signal: AbortSignal) => Promise<T> | T | null,
  inputs: unknown[],
): Resource<T> {
  const resource = useMemo(() => new Resource(request), inputs);
  useEffect(() => resource.dispose, [resource]);
  return resource;
}

/** A Resource that is asked for again on TensorBoard's reload, which renews the index. */
export function useReloaded<T>(request: (signal: AbortSignal) => Promise<T> | null, inputs: unknown[]): Resource<T> {
  const { index } = useStore().loader;
  return useResource((signal) => index.value && request(signal), inputs);
}

/** As useMemo, for work that may take several tasks. Meanwhile it gives the last result, or null. */
export function useJob<T>(start: () => Job<T> | null, inputs: unknown[]): T | null {
  const latest = useRef<{ result: T | null; wanted?: AbortController }>({ result: null }).current;
  const [outcome, setOutcome] = useState<{ fault?: unknown }>({});
  useMemo(() => {
    latest.wanted?.abort();
    latest.wanted = new AbortController();
    const [job, { signal }] = [start(), latest.wanted];
    const answer = job && run(job, signal);
    if (!(answer instanceof Promise)) {
      latest.result = answer;
      return;
    }
    answer.then(
      (result) => {
        latest.result = result;
        setOutcome({});
      },
      (fault) => signal.aborted || setOutcome({ fault }),
    );
  }, inputs);
  useEffect(() => () => latest.wanted?.abort(), []);
  if (outcome.fault) throw outcome.fault;
  return latest.result;
}
