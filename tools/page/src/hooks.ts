import { createContext, useCallback, useContext, useEffect, useMemo, useState, useSyncExternalStore } from "react";

import { call, messageOf, queryText, type Query } from "./api";
import type { Role, Session } from "./types";

export const SessionContext = createContext<Session>({ user: "", role: "viewer" });

export function useHasRole(role: Role): boolean {
  const ranks: Role[] = ["viewer", "operator", "admin"];
  return ranks.indexOf(useContext(SessionContext).role) >= ranks.indexOf(role);
}

/** Runs `work` now, and while the page is visible again `millis` after each run. Returns a function that stops. */
export function repeat(work: () => Promise<void>, millis?: number): () => void {
  let timer: number | undefined;
  let isOver = false;
  const turn = async (isFirst: boolean): Promise<void> => {
    if (isFirst || !document.hidden) await work();
    if (millis !== undefined && !isOver) timer = window.setTimeout(() => void turn(false), millis);
  };
  void turn(true);
  return () => {
    isOver = true;
    clearTimeout(timer);
  };
}

export type Fetched<Answer> = { answer?: Answer; error?: string; refresh: () => void };

/** The latest response of the API at that path. With no path, nothing is fetched. */
export function useApi<Answer>(path: string | undefined, query: Query = {}, everyMillis?: number): Fetched<Answer> {
  const address = path && path + queryText(query);
  const [state, setState] = useState<{ address?: string; answer?: Answer; error?: string }>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    if (address === undefined) return;
    let isCurrent = true;
    const stop = repeat(async () => {
      const result = await call<Answer>("GET", address).then(
        (answer) => ({ answer }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      if (isCurrent) setState({ address, ...result });
    }, everyMillis);
    return () => {
      isCurrent = false;
      stop();
    };
  }, [address, everyMillis, round]);
  const refresh = useCallback(() => setRound((it) => it + 1), []);
  return state.address === address ? { ...state, refresh } : { refresh };
}

export const linkTo = (view: string, query: Query = {}): string => `#/${view}${queryText(query)}`;

export function go(view: string, query: Query = {}): void {
  location.hash = linkTo(view, query);
}

function onHashChange(notify: () => void): () => void {
  window.addEventListener("hashchange", notify);
  return () => window.removeEventListener("hashchange", notify);
}

export function useRoute(): { view: string; query: URLSearchParams } {
  const hash = useSyncExternalStore(onHashChange, () => location.hash);
  return useMemo(() => {
    const [view, query] = (hash.startsWith("#/") ? hash.slice(2) : "").split("?");
    return { view: view || "canvas", query: new URLSearchParams(query) };
  }, [hash]);
}
