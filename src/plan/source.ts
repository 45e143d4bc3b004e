import { isNode, LineCounter, parseDocument, visit } from "yaml";
import { CountersignError, messageOf } from "../errors.js";
import { type Json, nestsDeeperThan, toJson } from "../json.js";
import type { Path } from "./catalog.js";

const MAX_PLAN_BYTES = 1_000_000;
const MAX_DEPTH = 64;

/** A plan as it was given, not yet checked. */
export interface PlanSource {
  value: Json;
  lineOf(path: Path): number | undefined;
}

/** Reads a plan given as a value, or as YAML or JSON text. */
export function readPlanSource(given: unknown): PlanSource {
  if (typeof given !== "string") return { value: bounded(given), lineOf: () => undefined };
  if (Buffer.byteLength(given) > MAX_PLAN_BYTES) throw tooLarge();
  const lines = new LineCounter();
  // The library's own check for repeated keys takes quadratic time.
  const document = parseDocument(given, { lineCounter: lines, prettyErrors: false, merge: true, uniqueKeys: false });
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const faults = document.errors.slice(0, 5).map((error) => `line ${lineAt(error.pos[0])}: ${error.message}`);
  let value: unknown;
  try {
    visit(document, {
      Map(_key, map) {
        const seen = new Set<string>();
        for (const { key } of map.items) {
          const where = `line ${lineAt(isNode(key) ? (key.range?.[0] ?? 0) : 0)}`;
          if (isNode(key) && "items" in key) faults.push(`${where}: put text that starts with {{ in quotes.`);
          else if (seen.has(String(key))) faults.push(`${where}: the key "${key}" is given twice.`);
          seen.add(String(key));
        }
      },
      Scalar(_key, scalar) {
        // A postcode or an account number would lose digits as a number.
        const digits = typeof scalar.value === "number" ? (scalar.source ?? "") : "";
        if (/^(\+|0)\d+$/.test(digits) || (/^\d+$/.test(digits) && !Number.isSafeInteger(scalar.value))) {
          scalar.value = digits;
        }
      },
    });
    if (faults.length === 0) value = document.toJS({ maxAliasCount: 1000 });
  } catch (error) {
    faults.push(error instanceof RangeError ? "It is nested too deeply." : `Its aliases: ${messageOf(error)}.`);
  }
  if (faults.length > 0) {
    throw new CountersignError(
      "invalid_plan",
      `The plan is not valid YAML or JSON:\n  ${faults.slice(0, 20).join("\n  ")}`,
    );
  }
  return {
    value: bounded(value),
    lineOf(path) {
      for (let depth = path.length; depth > 0; depth--) {
        const node = document.getIn(path.slice(0, depth), true);
        if (isNode(node) && node.range) return lineAt(node.range[0]);
      }
      return undefined;
    },
  };
}

function bounded(value: unknown): Json {
  if (nestsDeeperThan(value, MAX_DEPTH)) {
    throw new CountersignError("invalid_plan", `The plan is nested more than ${MAX_DEPTH} levels deep.`);
  }
  let room = MAX_PLAN_BYTES;
  // Counted on the way, since aliases can make a small text stand for a huge value.
  JSON.stringify(value, (key, member: unknown) => {
    room -= key.length + (typeof member === "string" ? member.length : 1);
    if (room < 0) throw tooLarge();
    return typeof member === "bigint" ? 0 : member;
  });
  return toJson(value);
}

function tooLarge(): CountersignError {
  return new CountersignError("invalid_plan", "The plan is over 1 MB. Keep data in files, and have steps read them.");
}
