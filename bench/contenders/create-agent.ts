import { createAgent, humanInTheLoopMiddleware, summarizationMiddleware } from "langchain";
import { type Contender, type Setup, WORK, type Work } from "../job.js";
import { drive, partsOf } from "./langchain.js";

export function open(setup: Setup, work: Work): Contender {
  const { window, approval } = setup;
  const parts = partsOf(setup, work);
  const middleware = [
    ...(window
      ? [summarizationMiddleware({ model: parts.model, trigger: { tokens: window * 0.7 }, keep: { messages: 4 } })]
      : []),
    ...(approval ? [humanInTheLoopMiddleware({ interruptOn: { [WORK.name]: true } })] : []),
  ];
  return drive(createAgent({ ...parts, middleware }), setup);
}
