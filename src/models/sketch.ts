import { isJsonObject, type Json, type JsonObject } from "../json.js";

/**
 * A schema of arguments, drawn like the JSON that fits it, down to `depth` objects. That takes a fraction of the
 * tokens, and a small model that is shown a schema sends one back.
 */
export function sketch({ properties, required }: JsonObject, depth: number): string {
  const fields = Object.entries(isJsonObject(properties) ? properties : {}).map(([name, schema]) => {
    const optional = Array.isArray(required) && required.includes(name) ? "" : "?";
    const note = isJsonObject(schema) && typeof schema.description === "string" ? ` /* ${schema.description} */` : "";
    return `${JSON.stringify(name)}${optional}: ${typeOf(schema, depth)}${note}`;
  });
  return `{${fields.join(", ")}}`;
}

function typeOf(schema: Json | undefined, depth: number): string {
  if (!isJsonObject(schema)) return "any";
  const choices = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(choices)) return choices.map((choice) => typeOf(choice, depth)).join("|");
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => JSON.stringify(value)).join("|");
  if (schema.const !== undefined) return JSON.stringify(schema.const);
  if (schema.type === "array") return `[${typeOf(schema.items, depth)}]`;
  if (isJsonObject(schema.properties) && depth > 0) return sketch(schema, depth - 1);
  return [schema.type ?? "any"].flat().join("|");
}
