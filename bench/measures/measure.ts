import type { ScriptedModel } from "../model.js";
import type { Name } from "../process.js";

export interface Bench {
  model: ScriptedModel;
  names: Name[];
  /** Each round gives every contender one go, in turn. */
  rounds: number;
  /** The folder of the optional public data. */
  data: string | undefined;
  /** Where to save the chart of the long runs. */
  chart: string | undefined;
}

export type Measure = (bench: Bench) => Promise<void>;
