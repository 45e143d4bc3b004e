import { Command } from "@langchain/langgraph";
import { createGraph } from "countersign";

const [waiting] = process.argv.slice(2);
const threadId = waiting ?? crypto.randomUUID();
const config = { configurable: { thread_id: threadId } };
const graph = await createGraph();

if (waiting) {
  const { status, answer } = await graph.invoke(new Command({ resume: "approve" }), config);
  console.log(`${status}: ${answer}`);
} else {
  const { status, plan } = await graph.invoke(
    {
      plan: {
        inputs: { net: { description: "The price before tax" } },
        steps: [
          { id: "total", tool: "calculate", args: { expression: "{{inputs.net}} * 1.19" } },
          { id: "save", tool: "write_file", args: { path: "out/total.txt", content: "Total: {{total}}\n" } },
        ],
        answer: "The total is {{total}}.",
      },
      inputs: { net: 1200 },
    },
    config,
  );
  for (const step of plan?.steps ?? []) console.log(step.id, step.tool, JSON.stringify(step.args));
  console.log(`${status}: to approve, run this script again with ${threadId}`);
}
