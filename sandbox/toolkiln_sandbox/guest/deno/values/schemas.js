// A tool's input schema, from zod or from JSON Schema of any draft, in the one form that toolkiln keeps.

import { AS } from "./arguments.js";
import { Rejected } from "./rejected.js";
import { isPlain } from "./results.js";

const TYPES = ["string", "number", "integer", "boolean", "null", "array", "object"];
const UNCHECKED = [
  ...["if", "not", "contains", "dependencies", "dependentRequired", "dependentSchemas", "patternProperties"],
  ...["propertyNames", "unevaluatedItems", "unevaluatedProperties", "$dynamicRef"],
];
const BEYOND_JSON = {
  date: { type: "string", format: "date-time", [AS]: "Date" },
  bigint: { type: "integer", [AS]: "bigint" },
  set: { type: "array", [AS]: "Set" },
};

/** Gives `{schema, validator}`. The validator is zod's, if there is one. */
export async function inputOf(declared) {
  const validator = isZod(declared) ? declared : await fromShape(declared);
  const schema = normal(validator ? await fromZod(validator) : declared, Boolean(validator));
  if (!isPlain(schema) || (schema.type ?? "object") !== "object" || schema.anyOf || schema.allOf || schema.$ref) {
    throw unusable("is not that of one object", "Give it named properties, as with z.object({...}).");
  }
  // A misspelt name would otherwise be ignored, and the default used in its place.
  const rest = { properties: {}, required: [], additionalProperties: !schema.properties };
  return { schema: { type: "object", ...rest, ...schema }, validator };
}

/** The MCP SDK also takes an object of zod's types. */
async function fromShape(shape) {
  const fields = isPlain(shape) ? Object.values(shape) : [];
  if (!fields.length || !fields.every(isZod)) return null;
  const { z } = await __import__(fields[0]._zod ? "zod/v4" : "zod/v3").catch(() => __import__("zod"));
  return z.object(shape);
}

async function fromZod(type) {
  if (!type._zod) {
    const { zodToJsonSchema, ignoreOverride } = await __import__("zod-to-json-schema");
    const override = ({ typeName }) => BEYOND_JSON[typeName.slice("Zod".length).toLowerCase()] ?? ignoreOverride;
    return zodToJsonSchema(type, { override, pipeStrategy: "input", $refStrategy: "root" });
  }
  const { toJSONSchema } = await __import__("zod/v4/core");
  function override({ zodSchema, jsonSchema }) {
    const { type, catchall } = zodSchema._zod.def;
    Object.assign(jsonSchema, BEYOND_JSON[type], type === "object" && !catchall ? { additionalProperties: false } : {});
  }
  return { ...toJSONSchema(type, { io: "input", unrepresentable: "any", override }) };
}

function isZod(value) {
  return typeof value?.safeParseAsync === "function";
}

function normal(schema, isCheckedByZod) {
  const inner = (part) => normal(part, isCheckedByZod);
  const each = (parts) => Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, inner(part) || {}]));
  if (typeof schema === "boolean") return schema && {};
  if (!isPlain(schema)) throw unusable("is neither JSON Schema nor zod", "Write it in one of those.");
  const { $schema: _, definitions, oneOf, nullable, ...part } = schema;
  const unchecked = UNCHECKED.find((keyword) => keyword in part);
  if (unchecked && !isCheckedByZod) {
    throw unusable(`uses \`${unchecked}\`, which toolkiln does not check`, "Check that in the function, or use zod.");
  }
  if (part.$ref && !part.$ref.startsWith("#")) throw unusable(`refers to ${part.$ref}`, "Copy that schema in.");
  if (part.$ref) part.$ref = part.$ref.replace("#/definitions/", "#/$defs/");
  if (Array.isArray(part.items)) [part.prefixItems, part.items] = [part.items, part.additionalItems ?? {}];
  if (!Array.isArray(part.required)) delete part.required;
  Object.assign(part, definitions && { $defs: definitions }, oneOf && { anyOf: oneOf });
  for (const key of ["properties", "$defs"]) if (part[key]) part[key] = each(part[key]);
  for (const key of ["anyOf", "allOf", "prefixItems"]) if (part[key]) part[key] = part[key].map(inner);
  for (const key of ["items", "additionalProperties"]) if (isPlain(part[key])) part[key] = inner(part[key]);
  const types = [part.type ?? [], nullable && part.type ? "null" : []].flat();
  const unknown = types.find((type) => !TYPES.includes(type));
  if (unknown) throw unusable(`has the type ${JSON.stringify(unknown)}`, `Use one of ${TYPES.join(", ")}.`);
  if (types.length < 2) return types.length ? { ...part, type: types[0] } : part;
  const { description, default: fallback, ...shared } = part;
  return {
    anyOf: types.map((type) => type === "null" ? { type } : { ...shared, type }),
    description,
    default: fallback,
  };
}

function unusable(what, advice) {
  return new Rejected("load", `Its input schema ${what}.\n${advice}`);
}
