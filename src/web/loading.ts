import { useCallback, useEffect, useRef, useState, useSyncExternalStore } from "react";
import { messageOf } from "../errors.js";

interface Loaded<T> {
  /** The last that loaded. It stays while a later load fails. */
  value?: T;
  error?: unknown;
  reload(): void;
}

/** Keeps a busy run well inside the server's rate limit. */
const REST_MS = 600;
const RETRY_MS = 4000;

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Loads at once and on `reload`, one load at a time, so an older answer never replaces a newer. Retries a failure. */
export function useLoaded<T>(load: () => Promise<T>): Loaded<T> {
  const [state, setState] = useState<Omit<Loaded<T>, "reload">>({});
  const wake = useRef<() => void>(undefined);
  useEffect(() => {
    let live = true;
    async function keepLoading(): Promise<void> {
      while (live) {
        const wanted = new Promise<void>((resolve) => {
          wake.current = resolve;
        });
        try {
          const value = await load();
          if (live) setState({ value });
          await Promise.all([wanted, pause(REST_MS)]);
        } catch (error) {
          if (live) setState(({ value }) => ({ value, error }));
          await pause(RETRY_MS);
        }
      }
    }
    void keepLoading();
    return () => {
      live = false;
    };
  }, [load]);
  return { ...state, reload: useCallback(() => wake.current?.(), []) };
}

/** Loads again whenever `version` changes. */
export function useVersion<T>(load: () => Promise<T>, version: string): Loaded<T> {
  const loaded = useLoaded(load);
  const seen = useRef(version);
  useEffect(() => {
    if (seen.current !== version) loaded.reload();
    seen.current = version;
  });
  return loaded;
}

interface Action {
  busy: boolean;
  error: string | undefined;
  attempt(work: () => Promise<unknown>): Promise<void>;
}

/** Something that a person does, and why it failed. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "attempt">>({ busy: false, error: undefined });
  async function attempt(work: () => Promise<unknown>): Promise<void> {
    setState({ busy: true, error: undefined });
    setState({ busy: false, error: await work().then(() => undefined, messageOf) });
  }
  return { ...state, attempt };
}

function onVisibility(onChange: () => void): () => void {
  document.addEventListener("visibilitychange", onChange);
  return () => document.removeEventListener("visibilitychange", onChange);
}

/** A browser has six connections for all its tabs on one server, so a hidden tab must hold none. */
export function useOnScreen(): boolean {
  return useSyncExternalStore(onVisibility, () => !document.hidden);
}
