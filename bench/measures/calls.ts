import type { Call } from "../job.js";
import { CONTENDERS, launch, newFolder } from "../process.js";
import { printTable } from "../report.js";
import type { Bench } from "./measure.js";

const CALLS = 8;

const graphOf = (needsOf: (at: number) => string[]): Call[] =>
  Array.from({ length: CALLS }, (_, at) => ({ id: `s${at}`, needs: needsOf(at), ms: 0 }));

export async function calls({ model, names }: Bench): Promise<void> {
  const graphs = [graphOf(() => []), graphOf((at) => (at === 0 ? [] : [`s${at - 1}`]))];
  const rows = [];
  for (const name of names) {
    const process = await launch(name, { url: model.url, folder: newFolder() });
    const counts = [];
    for (const graph of graphs) {
      const traffic = model.play({ kind: "graph", calls: graph });
      await process.run(CALLS);
      counts.push(traffic.requests);
    }
    await process.kill();
    rows.push([CONTENDERS[name], ...counts]);
  }
  printTable([`Model calls for ${CALLS} known calls`, "Independent", "Each after the last"], rows);
}
