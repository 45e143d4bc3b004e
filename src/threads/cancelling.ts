import { CountersignError } from "../errors.js";
import type { Entry } from "../run/entries.js";
import type { Journal } from "../run/journal.js";

/**
 * Ends the run without its lease. Whoever is running it cannot start another call, since that write would find
 * this entry first; it may still record how the calls in flight ended.
 */
export function cancelRun(journal: Journal, by: string | undefined, ifEnded: "refuse" | "ignore"): Promise<void> {
  return journal.write((): Entry[] => {
    const { end, start } = journal.run;
    if (!end) return [{ type: "end", status: "cancelled", by: by ?? start.userId }];
    if (ifEnded === "ignore") return [];
    throw new CountersignError("not_waiting", `The run is ${end.status}, so there is nothing to cancel.`);
  });
}
