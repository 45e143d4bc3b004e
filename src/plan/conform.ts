import { asText, isJsonObject, type Json, type JsonObject, nestsDeeperThan, own, parseJson } from "../json.js";

const MAX_PARSED_DEPTH = 64;

/**
 * Mends how a value is spelled, never what it means: `null` for an optional field is dropped, and JSON text is
 * parsed where the schema takes no text. With `toText`, any value becomes text where the schema takes only that.
 * Whatever else does not fit is left for validation to report.
 */
export function conform(value: Json, schema: Json | undefined, toText = false): Json {
  const choices = alternatives(schema);
  const types = new Set(choices.flatMap(({ type }) => type ?? "any"));
  if (choices.length === 0) return value;
  if (typeof value === "string") {
    if (types.has("string") || types.has("any")) return value;
    const parsed = parseJson(value);
    if (parsed === undefined || typeof parsed === "string" || nestsDeeperThan(parsed, MAX_PARSED_DEPTH)) return value;
    return conform(parsed, schema, toText);
  }
  const onlyText = types.has("string") && [...types].every((type) => type === "string" || type === "null");
  if (toText && onlyText && value !== null) return asText(value);
  if (Array.isArray(value)) {
    const { items } = soleChoice(choices, "array");
    return items === undefined ? value : value.map((element) => conform(element, items, toText));
  }
  return isJsonObject(value) ? conformObject(value, soleChoice(choices, "object"), toText) : value;
}

export function conformObject(value: JsonObject, schema: JsonObject, toText = false): JsonObject {
  const { properties, required, additionalProperties } = schema;
  const entries = Object.entries(value).flatMap(([key, member]): [string, Json][] => {
    const declared = isJsonObject(properties) ? own(properties, key) : undefined;
    const optional = !(Array.isArray(required) && required.includes(key));
    if (member === null && declared !== undefined && optional && !takesNull(declared)) return [];
    return [[key, conform(member, declared ?? additionalProperties, toText)]];
  });
  return Object.fromEntries(entries);
}

function alternatives(schema: Json | undefined): JsonObject[] {
  if (!isJsonObject(schema)) return [];
  const union = schema.anyOf ?? schema.oneOf;
  return Array.isArray(union) && schema.type === undefined ? union.flatMap(alternatives) : [schema];
}

function soleChoice(choices: JsonObject[], type: string): JsonObject {
  const [first, second] = choices.filter((choice) => [choice.type].flat().includes(type));
  return first && !second ? first : {};
}

function takesNull(schema: Json): boolean {
  return alternatives(schema).some(({ type, enum: values }) =>
    type === undefined ? !Array.isArray(values) || values.includes(null) : [type].flat().includes("null"),
  );
}
