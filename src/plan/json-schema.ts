import { type Schema, Validator } from "@cfworker/json-schema";
import { messageOf } from "../errors.js";
import { isJsonObject, type Json, type JsonObject } from "../json.js";
import type { Fault } from "./catalog.js";

const TYPES: Json[] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const SUMMARY_KEYWORDS = ["properties", "items", "prefixItems", "allOf", "$ref", "false"];

/** Compiles a JSON Schema into a check. Throws when the schema cannot be used. */
export function compileSchema(schema: JsonObject): (value: Json) => Fault[] {
  assertUsable(schema, schema);
  // The validator marks the schema that it is given.
  const validator = new Validator(structuredClone<Schema>(schema), "2020-12", false);
  return (value) => {
    try {
      const { errors } = validator.validate(value);
      const specific = errors.filter(({ keyword }) => !SUMMARY_KEYWORDS.includes(keyword));
      return (specific.length ? specific : errors).map(({ instanceLocation, error }) => ({
        path: instanceLocation.split("/").slice(1).map(pointerKey),
        message: error,
      }));
    } catch (error) {
      return [{ path: [], message: `The schema cannot be applied: ${messageOf(error)}` }];
    }
  };
}

function pointerKey(segment: string): string | number {
  return /^\d+$/.test(segment) ? Number(segment) : decodeURI(segment).replaceAll("~1", "/").replaceAll("~0", "~");
}

/** Catches the slips that the validator would pass over, or meet only when given a value. */
function assertUsable(schema: Json | undefined, root: JsonObject): void {
  if (schema === undefined || typeof schema === "boolean") return;
  if (!isJsonObject(schema)) throw new Error(`${JSON.stringify(schema)} is not a schema: write it as { type: ... }`);
  const unknown = [schema.type ?? []].flat().find((type) => !TYPES.includes(type));
  if (unknown !== undefined) throw new Error(`${JSON.stringify(unknown)} is not a type: use ${TYPES.join(", ")}`);
  for (const key of ["required", "enum", "anyOf", "oneOf", "allOf"]) {
    if (key in schema && !Array.isArray(schema[key])) throw new Error(`"${key}" must be a list`);
  }
  if (typeof schema.$ref === "string" && !leadsSomewhere(schema.$ref, root)) {
    throw new Error(`$ref "${schema.$ref}" is not in the schema`);
  }
  const { properties = {}, items, anyOf, oneOf, allOf } = schema;
  if (!isJsonObject(properties)) throw new Error(`"properties" must map names to schemas`);
  for (const inner of [Object.values(properties), items, anyOf, oneOf, allOf].flat()) assertUsable(inner, root);
}

function leadsSomewhere(pointer: string, root: Json): boolean {
  const [start, ...keys] = pointer.split("/");
  const step = (node: unknown, key: string): unknown => (node ? Reflect.get(Object(node), pointerKey(key)) : undefined);
  return start === "#" && keys.reduce(step, root) !== undefined;
}
