import { z } from "zod";

// Each tool has its effect in the process that started the cluster, which is where effects are counted.

const outside = {
  description: "Act outside.",
  schema: z.object({ name: z.string() }),
  async run({ name }, { threadId, signal }) {
    const body = JSON.stringify({ name, threadId, pid: process.pid });
    return (await fetch(process.env.CLUSTER_OUTSIDE, { method: "POST", body, signal })).text();
  },
};

export default {
  tools: [
    { ...outside, name: "send" },
    { ...outside, name: "look", effect: "none" },
  ],
  server: { autoApprove: true, requestsPerMinute: 1_000_000, ...JSON.parse(process.env.CLUSTER_SERVER) },
};
