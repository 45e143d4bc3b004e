import { CountersignError } from "../errors.js";
import type { Plan } from "../plan/schema.js";
import { validatePlan } from "../plan/validate/plan.js";
import { Rules } from "../rules/rules.js";
import { mergeLimits } from "../run/limits.js";
import { optionsSchema, parseSettings } from "../runtime/options.js";
import { checkRulePatterns } from "../runtime/rule-patterns.js";
import { startServers } from "../tools/mcp/servers.js";
import { loadTools } from "../tools/registry.js";
import { loadOptions, warn } from "./config.js";
import type { SharedFlags } from "./flags.js";

export interface ValidateFlags extends SharedFlags {
  input?: Map<string, string>;
}

/**
 * Validates a plan without opening storage or a model. MCP servers run only for as long as it takes to list their
 * tools.
 */
export async function validateWithConfig(text: string, flags: ValidateFlags): Promise<Plan> {
  const options = parseSettings(optionsSchema, (await loadOptions(flags)).options, "config");
  const servers = await startServers(options.mcpServers);
  await servers.close();
  for (const warning of servers.warnings) warn(warning);
  const tools = await loadTools(options, servers.tools);
  await checkRulePatterns(options, tools, true);
  const plan = validatePlan(text, {
    catalog: { tools, roles: options.roles ?? {}, rules: new Rules(options.rules ?? []) },
    maxSteps: mergeLimits(options.limits).steps,
    inputs: flags.input ? Object.fromEntries(flags.input) : "unknown",
  });
  if (plan.steps.length === 0 && !plan.answer) throw new CountersignError("invalid_plan", "The plan has no steps.");
  return plan;
}
