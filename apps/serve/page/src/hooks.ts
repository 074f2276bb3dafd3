import { useEffect, useMemo, useState } from "preact/hooks";
import { call, follow } from "./api";
import { History } from "./history";
import type { Problem, Session } from "./types";

const REFRESH_GAP_MS = 60;
/** A run can die without an event. */
const IDLE_REFRESH_MS = 3000;

export type Loaded<T> = { data?: T; problem?: Problem };

/** Fetches again whenever `version` changes, and shows the earlier answer meanwhile. */
export function useApi<T>(path: string, version: unknown = 0): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T> & { path?: string }>({});
  useEffect(() => {
    let isWanted = true;
    call<T>(path).then(
      (data) => isWanted && setLoaded({ path, data }),
      (problem) => isWanted && setLoaded((old) => ({ ...(old.path === path ? old : {}), path, problem })),
    );
    return () => {
      isWanted = false;
    };
  }, [path, version]);
  return loaded.path === path ? loaded : {};
}

export function useTicks(millis: number): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((count) => count + 1), millis);
    return () => clearInterval(timer);
  }, [millis]);
  return ticks;
}

/** A request that a person set off: whether it is under way, and how it failed. */
export function useAction() {
  const [state, setState] = useState<{ isBusy: boolean; problem?: Problem }>({ isBusy: false });
  const act = (work: () => Promise<unknown>) => {
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      (problem) => setState({ isBusy: false, problem }),
    );
  };
  return { ...state, act };
}

/** Typed text that outlasts a reload and a change of view, until it is set to nothing. */
export function useDraft(name: string, usual = ""): [string, (text: string) => void] {
  const key = `draft ${name}`;
  const [text, setText] = useState(() => localStorage.getItem(key) ?? usual);
  const keep = (text: string) => {
    setText(text);
    if (text) localStorage.setItem(key, text);
    else localStorage.removeItem(key);
  };
  return [text, keep];
}

export function useHash(): string {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = () => setHash(location.hash);
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return hash.slice(1);
}

export function useSession(id: string) {
  const history = useMemo(() => new History(), []);
  const [loaded, setLoaded] = useState<Loaded<Session>>({});
  const [isConnected, setConnected] = useState(true);
  const [, setBatches] = useState(0);
  useEffect(() => {
    const aborter = new AbortController();
    let [isStale, isFetching, seq] = [false, false, 0];
    const refresh = async () => {
      isStale = true;
      while (isStale && !isFetching && !aborter.signal.aborted) {
        [isStale, isFetching] = [false, true];
        await call<Session>(`/sessions/${encodeURIComponent(id)}`).then(
          (data) => {
            seq = data.seq;
            setLoaded({ data });
          },
          (problem) => setLoaded((old) => ({ ...old, problem })),
        );
        await new Promise((resolve) => setTimeout(resolve, REFRESH_GAP_MS));
        isFetching = false;
      }
    };
    const timer = setInterval(refresh, IDLE_REFRESH_MS);
    refresh();
    follow(
      id,
      aborter.signal,
      (events) => {
        for (const event of events) history.add(event);
        setBatches((count) => count + Math.min(events.length, 1));
        if (events.some((event) => event.seq > seq)) refresh();
      },
      setConnected,
    );
    return () => {
      aborter.abort();
      clearInterval(timer);
    };
  }, [id, history]);
  return { ...loaded, history, isConnected };
}
