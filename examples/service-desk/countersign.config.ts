import { defineConfig } from "countersign";
import { joinQueue, leaveQueue, openTicket } from "./desk.js";
import { planFor } from "./plan.js";

export default defineConfig({
  workspace: ".",
  storage: ".countersign",
  instructions:
    "This is the help desk of a town. Search and answer in the resident's language, Chinese or English. " +
    "Be brief and kind. Keep quotations, their file and line, ticket numbers and what staff said exactly as they are.",
  tools: [openTicket, joinQueue, leaveQueue],
  planner: planFor,
});
