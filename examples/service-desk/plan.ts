import type { Plan, Step } from "countersign";
import { CATEGORIES, PRIORITIES } from "./desk.js";

const onlyFor = (kind: string): Step["when"] => ({ value: "{{triage.kind}}", equals: kind });

/** Every request gets the same steps, so its words choose a branch and can never add a tool. */
export function planFor(request: string): Plan {
  return {
    // As an input, the request stays text even when it holds {{braces}}.
    inputs: { request: { default: request } },
    steps: [
      {
        id: "triage",
        title: "Classify the request",
        tier: "fast",
        task:
          "Classify the resident's request. policy: asks what a rule is. how-to: asks how to get something done. " +
          "complaint: reports a failure of a service. complex: anything else, or asks for a person. " +
          "It is urgent only if health or safety is at risk.",
        output: {
          type: "object",
          properties: {
            kind: { enum: ["policy", "how-to", "complaint", "complex"] },
            category: { enum: CATEGORIES },
            priority: { enum: PRIORITIES },
          },
          required: ["kind", "category", "priority"],
        },
      },
      {
        id: "policy",
        title: "Quote the policy",
        when: onlyFor("policy"),
        task: "Search the policies. Quote the passage that answers the request, with its file and line, or say that none does.",
        allow: { search_docs: { path: "policies" } },
      },
      {
        id: "procedure",
        title: "Give the steps",
        when: onlyFor("how-to"),
        task: "Search the procedures. Give the numbered steps, with their file and line, or say that there are none.",
        allow: { search_docs: { path: "procedures" } },
      },
      {
        id: "ticket",
        title: "Open a ticket",
        when: onlyFor("complaint"),
        tool: "open_ticket",
        args: { request: "{{inputs.request}}", category: "{{triage.category}}", priority: "{{triage.priority}}" },
      },
      {
        id: "calm",
        title: "Apologize",
        when: onlyFor("complaint"),
        task: "Acknowledge what went wrong, apologize, and say that ticket {{ticket.id}} is open. Promise nothing else.",
      },
      { id: "queue", title: "Join the queue", when: onlyFor("complex"), tool: "join_queue" },
      {
        id: "staff",
        title: "Wait for staff",
        when: onlyFor("complex"),
        tool: "ask_user",
        args: {
          question:
            "Handed over to staff. Place in the queue: {{queue.place}}.\n" +
            "已转人工服务，排在第{{queue.place}}位。\n{{inputs.request}}",
        },
      },
      { id: "leave", title: "Leave the queue", when: onlyFor("complex"), needs: ["staff"], tool: "leave_queue" },
    ],
  };
}
