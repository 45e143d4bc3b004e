export { CountersignError, type ErrorCode } from "./errors.js";
export { createGraph, type GraphOptions } from "./graph/create-graph.js";
export { defineConfig, type Options } from "./graph/options.js";
export type { Plan, Step } from "./plan/schema.js";
export type { Decision, Request, Run } from "./run/contract.js";
export type { RunEvent } from "./run/events.js";
export { createOrchestrator } from "./threads/engine.js";
export type { Orchestrator, RunOptions, StartInput, Undo } from "./threads/orchestrator-types.js";
export { defineTool, type ToolContext, type ToolDefinition } from "./tools/define.js";
