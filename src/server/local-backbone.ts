import { EventEmitter } from "node:events";
import pLimit from "p-limit";
import type { Backbone } from "./backbone.js";
import type { Service } from "./service.js";
import { startSweeping } from "./sweep.js";

const MINUTE_MS = 60_000;

/** For a server that does the work itself. */
export function localBackbone(service: Service, onError: (error: unknown) => void): Backbone {
  const announcements = new EventEmitter().setMaxListeners(0);
  const slots = pLimit(service.settings.threads);
  const queued = new Set<string>();
  const counts = new Map<string, number>();
  let minute = 0;

  const announce = (threadId: string): void => void announcements.emit(`thread ${threadId}`);
  async function dispatch(threadId: string): Promise<void> {
    if (queued.has(threadId)) return;
    queued.add(threadId);
    slots(() => {
      queued.delete(threadId);
      return service.carry(threadId, () => announce(threadId));
    }).catch(onError);
  }
  const stopSweeping = startSweeping(service, dispatch, onError);

  return {
    dispatch,
    announce,
    watch(threadId, listener) {
      announcements.on(`thread ${threadId}`, listener);
      return () => void announcements.off(`thread ${threadId}`, listener);
    },
    async admit(key, limit) {
      const now = Date.now();
      if (minute !== Math.floor(now / MINUTE_MS)) counts.clear();
      minute = Math.floor(now / MINUTE_MS);
      const count = (counts.get(key) ?? 0) + 1;
      counts.set(key, count);
      return count <= limit ? 0 : Math.ceil((MINUTE_MS - (now % MINUTE_MS)) / 1000);
    },
    async close() {
      await stopSweeping();
      slots.clearQueue();
    },
  };
}
