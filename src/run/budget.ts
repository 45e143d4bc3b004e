import { CountersignError } from "../errors.js";
import type { Limits } from "./limits.js";
import type { Session } from "./session.js";

/** The budgets of one session. Every model call and tool call asks here before it spends. */
export class Budget {
  /** Estimated for requests that have no reply yet. */
  tokensInFlight = 0;
  private readonly session: Session;
  private readonly limits: Limits;

  constructor(session: Session, limits: Limits) {
    this.session = session;
    this.limits = limits;
  }

  /** Halts the run and throws `limit_exceeded` when a budget that this kind of call draws on is spent. */
  check(kind: "model" | "tool"): void {
    const { session, limits } = this;
    const { usage, replies } = session.run;
    const seconds = ["seconds", session.workedMs / 1000] as const;
    const forModels = [
      ["modelCalls", usage.modelCalls],
      ["tokens", usage.inputTokens + usage.outputTokens + this.tokensInFlight],
      ["costUsd", usage.costUsd ?? 0],
    ] as const;
    for (const [name, used] of kind === "model" ? [...forModels, seconds] : [seconds]) {
      if (used < limits[name]) continue;
      const message = `The limit "${name}" of ${limits[name]} is spent (${Number(used.toFixed(4))} used). Resume with a higher one, as in --limit ${name}=N.`;
      throw session.halt(new CountersignError("limit_exceeded", message));
    }
    if (kind === "model" && Number.isFinite(limits.costUsd) && usage.costUsd === null && replies.size > 0) {
      const message = `The limit "costUsd" cannot be kept, since a model's price is not known. Set its "price", or use the limit "tokens".`;
      throw session.halt(new CountersignError("limit_exceeded", message));
    }
  }
}
