import { z } from "zod";
import { CountersignError, messageOf } from "../errors.js";
import { digest, type Json, type JsonObject, toJson } from "../json.js";
import { memoizeWeakly } from "../memoize.js";
import { argumentNames, type DeclaredOutput, type Fault, type Path, type ToolInfo } from "../plan/catalog.js";
import { compileSchema } from "../plan/json-schema/compile.js";
import { toCurrentDraft } from "../plan/json-schema/drafts.js";
import { effectSchema } from "../plan/schema.js";
import type { Amount } from "../run/receipt-schema.js";
import type { Builtin, BuiltinContext, PlannedWrite } from "./builtin/builtin.js";
import type { ToolContext, ToolDefinition } from "./define.js";
import { undeclaredKeys } from "./dropped-keys.js";
import { withoutGeneratedDefaults } from "./generated-values.js";
import { declaredOutput, outputOptionSchema, withReturns } from "./output-schema.js";
import { describeZod, zodChecks, zodInputSchema } from "./zod-arguments.js";

type Arguments = Record<string, unknown>;

/** How a tool's calls are treated. It can be set for our own, LangChain and MCP tools alike. */
export type ToolPolicy = Pick<
  ToolDefinition,
  | "effect"
  | "confirm"
  | "paths"
  | "timeoutMs"
  | "retries"
  | "cacheTtlMs"
  | "summarize"
  | "amount"
  | "output"
  | "explore"
  | "describe"
>;

const aFunction = <Fn>(): z.ZodType<Fn, Fn> => z.custom<Fn>((value) => typeof value === "function", "give a function");

export const policySchema = z.strictObject({
  effect: effectSchema.optional(),
  confirm: z.union([z.boolean(), aFunction<Exclude<ToolPolicy["confirm"], boolean | undefined>>()]).optional(),
  paths: z.array(z.string()).readonly().optional(),
  timeoutMs: z
    .number()
    .positive()
    .max(2 ** 31 - 1)
    .optional(),
  retries: z.number().int().nonnegative().optional(),
  cacheTtlMs: z.number().nonnegative().optional(),
  summarize: aFunction<NonNullable<ToolPolicy["summarize"]>>().optional(),
  amount: aFunction<NonNullable<ToolPolicy["amount"]>>().optional(),
  output: outputOptionSchema.optional(),
  explore: z.boolean().optional(),
  describe: aFunction<NonNullable<ToolPolicy["describe"]>>().optional(),
});

/** What a tool's schema makes of a call's arguments. `canonicalCall` reads it. */
export interface Parsed {
  /** The arguments that the tool's own function gets. */
  output: unknown;
  /** The output of a second parse, at another time. What differs from `output` is generated. */
  secondOutput?: unknown;
  /** For a tool that applies its schema itself: the input that gives `output`, whose `generated` parts are fixed. */
  inputFor?(output: unknown, generated: Path[]): Promise<Arguments>;
}

/** A tool of any origin, as the pipeline sees it. */
export interface Tool extends ToolInfo, Pick<ToolPolicy, "confirm" | "summarize" | "explore" | "describe"> {
  amount?(args: Arguments): Amount | Promise<Amount>;
  /** Set on the built-ins that write a file. */
  plannedWrite?(args: Arguments): PlannedWrite;
  description: string;
  timeoutMs: number;
  retries: number;
  cacheTtlMs: number;
  /** A digest of the settings that say where its answers come from, such as an MCP server's. Part of its cache key. */
  origin?: string;
  /** A digest of what an approval of this tool covers. */
  fingerprint(): string;
  /** Older fingerprints of this same definition, which stored threads may hold. */
  formerFingerprints(): string[];
  /** Set when the defaults in `parameters` are not filled in before the call. */
  appliesOwnDefaults?: boolean;
  parse(args: JsonObject): Promise<Parsed | { faults: Fault[] }>;
  /** Like `parse`, but lets a dropped key pass. `undefined` if the arguments are bad or the schema is asynchronous. */
  parseNow(args: JsonObject): Parsed | undefined;
  run(args: Arguments, context: BuiltinContext): unknown;
}

/** A tool whose arguments are given as JSON Schema. */
interface SchemaTool extends ToolPolicy, Pick<Tool, "decisive" | "origin" | "pathsTakeOptions" | "plannedWrite"> {
  name: string;
  description: string;
  parameters: JsonObject;
  /**
   * The schema that the fingerprint is made from, when that is not `parameters`. Threads store fingerprints, so this
   * form must stay as it is, however the description of the arguments improves.
   */
  fingerprinted?(): JsonObject;
  /** Who declared `output`. The user, by default. */
  outputSource?: DeclaredOutput["source"];
  run(args: Arguments, context: BuiltinContext): unknown;
}

/** The checks of a tool's arguments: `faults` is synchronous, for validating a plan; `parse` runs before a call. */
export type Checks = Pick<Tool, "faults" | "parse" | "parseNow">;

/**
 * Makes a `Tool` from a JSON Schema. `format` is checked only if `formats` is set, since tools read it differently.
 * `getsEveryKey` says that the tool is known not to drop the keys that its schema does not declare.
 */
export function fromSchema(tool: SchemaTool, { formats = false, getsEveryKey = false } = {}): Tool {
  const parameters = toCurrentDraft(tool.parameters);
  const invalid = compileSchema(parameters, { formats });
  const checks: Checks = {
    faults: (args) => [...(getsEveryKey ? [] : undeclaredKeys(args, parameters)), ...invalid(args)],
    async parse(args) {
      const faults = checks.faults(args);
      return faults.length ? { faults } : { output: args };
    },
    parseNow: (args) => ({ output: args }),
  };
  return {
    ...assemble({ fingerprinted: () => tool.parameters, ...tool, parameters }, checks),
    appliesOwnDefaults: true,
  };
}

/** A built-in's schema has no generated default, so orchestrators that share a schema can share its conversion. */
const describeBuiltin = memoizeWeakly(describeZod);

export function fromDefinition(definition: Builtin, outputSource: DeclaredOutput["source"] = "builtin"): Tool {
  const { schema } = definition;
  const tool = {
    ...definition,
    outputSource,
    parameters:
      outputSource === "builtin" ? describeBuiltin(schema) : withoutGeneratedDefaults(() => describeZod(schema)),
    fingerprinted: () => zodInputSchema(definition.fingerprintSchema ?? schema),
    run: definition.run.bind(definition),
  };
  return assemble(tool, zodChecks(schema));
}

/** Makes a `Tool` of a user's definition. Its `run` gets only the public context, not what built-in tools get. */
export function fromUserDefinition(definition: ToolDefinition): Tool {
  return fromDefinition(
    { ...definition, run: (args, context) => definition.run(args, publicContext(context)) },
    "user",
  );
}

export function publicContext({
  signal,
  idempotencyKey,
  workspace,
  threadId,
  userId,
  context,
}: ToolContext): ToolContext {
  return { signal, idempotencyKey, workspace, threadId, userId, ...(context && { context }) };
}

/** Completes a `Tool` with its defaults and fingerprint. Throws `invalid_config` if its policy is inconsistent. */
export function assemble(source: SchemaTool, { faults, parse, parseNow }: Checks): Tool {
  const { name, parameters, confirm, summarize, amount, explore, describe, decisive, origin, run } = source;
  const output = declaredOutput(name, source.output, source.outputSource ?? "user");
  const description = withReturns(source.description, output);
  const { effect = "once", paths = [], timeoutMs = 120_000, retries = 2, cacheTtlMs = 0 } = source;
  const fingerprinted = (): JsonObject => source.fingerprinted?.() ?? parameters;
  const fingerprintOf = (schema: JsonObject): string =>
    digest([
      withoutWording(schema),
      effect,
      paths,
      String(confirm ?? false).replace(/\s/g, ""),
      ...(decisive ? [toJson(decisive)] : []),
    ]);
  let fingerprint: string | undefined;
  const tool: Tool = {
    ...{
      name,
      description,
      parameters,
      effect,
      paths,
      pathsTakeOptions: source.pathsTakeOptions,
      confirm,
      summarize,
      amount,
      output,
      explore,
      describe,
      plannedWrite: source.plannedWrite,
      decisive,
      origin,
      timeoutMs,
      retries,
      cacheTtlMs,
      faults,
      parseNow,
      run,
    },
    confirms: typeof confirm === "function" ? "maybe" : confirm ? "always" : "never",
    parse: (args) =>
      parse(structuredClone(args)).catch((error) => ({ faults: [{ path: [], message: messageOf(error) }] })),
    fingerprint() {
      fingerprint ??= fingerprintOf(withoutGeneratedDefaults(fingerprinted));
      return fingerprint;
    },
    // A stored fingerprint may include a generated default that still holds, such as today's date.
    formerFingerprints: () => [fingerprintOf(fingerprinted())],
  };
  const stray = paths.find((path) => !argumentNames(tool).includes(path));
  if (stray)
    throw new CountersignError(
      "invalid_config",
      `The tool "${name}" lists "${stray}" in "paths", but has no such argument.`,
    );
  if (cacheTtlMs > 0 && effect !== "none") {
    throw new CountersignError("invalid_config", `The tool "${name}" sets "cacheTtlMs", which needs effect: "none".`);
  }
  return tool;
}

/** Drops a schema's descriptions for the fingerprint, so that rewording one does not require approval again. */
function withoutWording({ $schema: _dialect, ...schema }: JsonObject): Json {
  return JSON.parse(
    JSON.stringify(schema, (key, value) => (key === "description" && typeof value === "string" ? undefined : value)),
  );
}
