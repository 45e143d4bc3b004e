import { createOrchestrator } from "countersign";

const [threadId] = process.argv.slice(2);
const orchestrator = await createOrchestrator();

if (threadId) {
  const run = await orchestrator.resume(threadId, { type: "approve" });
  console.log(`${run.status}: ${run.answer}`);
} else {
  const run = await orchestrator.start({
    plan: {
      steps: [
        { id: "total", tool: "calculate", args: { expression: "1200 * 1.19" } },
        { id: "save", tool: "write_file", args: { path: "out/total.txt", content: "Total: {{total}}\n" } },
      ],
      answer: "The total is {{total}}.",
    },
  });
  for (const step of run.plan?.steps ?? []) console.log(step.id, step.tool, JSON.stringify(step.args));
  console.log(`${run.status}: to approve, run this script again with ${run.threadId}`);
}
await orchestrator.close();
