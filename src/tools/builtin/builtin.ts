import type { z } from "zod";
import type { Facts } from "../../memory/facts.js";
import type { ToolInfo } from "../../plan/catalog.js";
import type { ToolContext, ToolDefinition } from "../define.js";
import type { Workspace } from "../workspace.js";
import type { Content } from "../write.js";

export interface BuiltinContext extends ToolContext {
  files: Workspace;
  /** The user's. Throws when memory is off. */
  facts(): Facts;
  /** Of the step that makes the call. */
  role: string | undefined;
  /** The only way that a built-in changes a file: inside the workspace, atomic, with what it replaces kept for undo. */
  write(path: string, content: Content): Promise<{ path: string; bytes: number }>;
}

export type Builtin<Schema extends z.ZodObject = z.ZodObject> = ToolDefinition<Schema, unknown, BuiltinContext> &
  Pick<ToolInfo, "decisive"> & { origin?: string };

export function defineBuiltin<Schema extends z.ZodObject>(tool: Builtin<Schema>): Builtin<Schema> {
  return tool;
}
