import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "./session.js";

/** Waits before another try, twice as long each time and with jitter. Throws as soon as the run halts. */
export async function backOff(session: Session, failures: number, atLeastMs = 0): Promise<void> {
  const ms = Math.min(250 * 2 ** (failures - 1), 8000) * (1 + Math.random() / 2);
  await sleep(Math.max(ms, atLeastMs), undefined, { signal: session.haltSignal }).catch(() => undefined);
  session.throwIfHalted();
}
