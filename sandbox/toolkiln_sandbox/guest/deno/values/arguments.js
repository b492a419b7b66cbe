// Checks a call's arguments against a JSON Schema, and converts them, with errors that a model can act on.

import { Rejected, shown } from "./rejected.js";
import { isPlain } from "./results.js";

/** Marks a part of a schema whose value the tool wants as another type than JSON has. */
export const AS = "x-toolkiln-as";

const PROBLEMS_SHOWN = 8;
const TYPES = {
  string: ["text", (value) => typeof value === "string"],
  number: ["a number", (value) => ["number", "bigint"].includes(typeof value)],
  integer: ["a whole number", (value) => Number.isInteger(value) || typeof value === "bigint"],
  boolean: ["true or false", (value) => typeof value === "boolean"],
  null: ["null", (value) => value === null],
  array: ["an array", Array.isArray],
  object: ["an object", isPlain],
};
const isNumber = TYPES.number[1], isText = TYPES.string[1];
/** For each keyword: the values that it is about, when it holds, and what it wants. */
const BOUNDS = {
  minimum: [isNumber, (value, bound) => value >= bound, "be at least {}"],
  maximum: [isNumber, (value, bound) => value <= bound, "be at most {}"],
  exclusiveMinimum: [isNumber, (value, bound) => value > bound, "be greater than {}"],
  exclusiveMaximum: [isNumber, (value, bound) => value < bound, "be less than {}"],
  multipleOf: [isNumber, (value, step) => isNearlyWhole(Number(value) / step), "be a multiple of {}"],
  minLength: [isText, (value, bound) => [...value].length >= bound, "have at least {} characters"],
  maxLength: [isText, (value, bound) => [...value].length <= bound, "have at most {} characters"],
  pattern: [isText, (value, pattern) => asRegExp(pattern).test(value), "match {}"],
  format: [isText, (value, format) => FORMATS[format]?.(value) ?? true, "be a real {} in ISO 8601"],
  minItems: [Array.isArray, (value, bound) => value.length >= bound, "have at least {} items"],
  maxItems: [Array.isArray, (value, bound) => value.length <= bound, "have at most {} items"],
  uniqueItems: [Array.isArray, (value, on) => !on || new Set(value.map(asKey)).size === value.length, "repeat no item"],
  minProperties: [isPlain, (value, bound) => Object.keys(value).length >= bound, "have at least {} keys"],
  maxProperties: [isPlain, (value, bound) => Object.keys(value).length <= bound, "have at most {} keys"],
};
const FORMATS = {
  date: (text) => /^\d{4}-\d\d-\d\d$/.test(text) && Boolean(new Date(text).toJSON()?.startsWith(text)),
  "date-time": (text) => FORMATS.date(text.replace(/[T ]\d\d:.*/, "")) && !Number.isNaN(Date.parse(text)),
};
const CONVERSIONS = {
  Date: (text) => new Date(text),
  Set: (items) => new Set(items),
  Map: (object) => new Map(Object.entries(object)),
  bigint: BigInt,
  bytes: (text) => Buffer.from(text, "base64"),
  File: ({ name, data }) => new File([data], name),
};

/** As `JSON.parse`, but an integer that a number would round comes as a bigint. */
export function parse(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, { source = "" } = {}) => {
    return /^-?\d{16,}$/.test(source) && String(value) !== source ? BigInt(source) : value;
  });
}

/**
 * The arguments with their defaults, and with "3" as 3 where a number is wanted.
 * `converts` also makes dates, sets and the like. `checksBounds` is off where zod will check them.
 */
export function checked(root, given, { converts, checksBounds }) {
  const problems = [];
  const value = new Check(root, converts, checksBounds).of(root, given, "", problems, true);
  if (problems.length) throw badArguments(problems);
  return value;
}

export function badArguments(problems) {
  return new Rejected("arguments", `Bad arguments: ${[...new Set(problems)].slice(0, PROBLEMS_SHOWN).join(" ")}`);
}

export function placeOf(parent, step) {
  return typeof step === "number" ? `${parent}[${step}]` : `${parent}${parent && "."}${String(step).slice(0, 100)}`;
}

class Check {
  constructor(root, converts, checksBounds) {
    Object.assign(this, { root, converts, checksBounds });
  }

  of(schema, value, place, problems, respells) {
    const complain = (wanted) => void problems.push(`${place || "The input"} should ${wanted}; got ${shown(value)}.`);
    if (schema === false) return complain("be left out");
    if (schema.$ref) value = this.of(this.#target(schema.$ref), value, place, problems, respells);
    for (const part of schema.allOf ?? []) value = this.of(part, value, place, problems, respells);
    if (schema.anyOf) value = this.#oneOf(schema.anyOf, value, place, problems, respells);
    if (value === undefined) return;
    const choices = "const" in schema ? [schema.const] : schema.enum;
    const isAChoice = (one) => !choices || choices.some((choice) => asKey(choice) === asKey(one));
    const fits = (one) => isAChoice(one) && (!schema.type || TYPES[schema.type][1](one));
    if (!fits(value)) {
      const spelled = respells ? spelledBy(value, schema) : undefined;
      if (spelled === undefined || !fits(spelled)) return complain(`be ${wantedBy(schema)}`);
      value = spelled;
    }
    if (typeof value === "bigint" && schema[AS] !== "bigint") {
      return complain("have at most 15 digits, which is what a JavaScript number keeps, or else be text");
    }
    for (const keyword in this.checksBounds || schema[AS] ? schema : {}) {
      if (!Object.hasOwn(BOUNDS, keyword)) continue;
      const [isAbout, holds, wanted] = BOUNDS[keyword], bound = schema[keyword];
      if (isAbout(value) && !holds(value, bound)) return complain(wanted.replace("{}", () => bound));
    }
    if (schema[AS] === "bytes" && !/^[\w+/-]*={0,2}$/.test(value)) return complain("be base64 text");
    if (Array.isArray(value)) {
      const partOf = (at) => schema.prefixItems?.[at] ?? schema.items ?? {};
      value = value.map((item, at) => this.of(partOf(at), item, placeOf(place, at), problems, respells));
    } else if (isPlain(value)) value = this.#fields(schema, value, place, problems, respells);
    return this.converts && schema[AS] ? CONVERSIONS[schema[AS]](value) : value;
  }

  #fields({ properties = {}, required = [], additionalProperties = true }, given, place, problems, respells) {
    const fields = [];
    for (const [name, value] of Object.entries(given)) {
      const [isKnown, here, own] = [Object.hasOwn(properties, name), placeOf(place, name), []];
      if (!isKnown && additionalProperties === false) {
        const known = Object.keys(properties).join(", ") || "none";
        problems.push(`${here} is not a ${place ? "known key" : "parameter"}. It takes: ${known}.`);
        continue;
      }
      const part = isKnown ? properties[name] : isPlain(additionalProperties) ? additionalProperties : {};
      const converted = this.of(part, value, here, own, respells);
      // Models send null for what they mean to leave out.
      const takesNull = !own.length && ["type", "anyOf", "enum", "const", "$ref"].some((keyword) => keyword in part);
      if (!takesNull && value === null && isKnown && !required.includes(name)) continue;
      problems.push(...own.slice(0, PROBLEMS_SHOWN));
      fields.push([name, converted]);
    }
    const object = Object.fromEntries(fields);
    for (const name of new Set([...Object.keys(properties), ...required])) {
      const part = Object.hasOwn(properties, name) ? properties[name] : {};
      if (Object.hasOwn(object, name)) continue;
      if (part.default !== undefined) object[name] = this.of(part, part.default, "", [], false) ?? part.default;
      else if (required.includes(name)) problems.push(`${placeOf(place, name)} is required, and was not given.`);
    }
    return object;
  }

  /** What fits as it stands comes before what fits once it is respelled. */
  #oneOf(options, value, place, problems, respells) {
    const failures = [];
    for (const mayRespell of respells ? [false, true] : [false]) {
      for (const option of options) {
        const own = [], converted = this.of(option, value, place, own, mayRespell);
        if (!own.length) return converted;
        const { type } = option.$ref ? this.#target(option.$ref) : option;
        if (mayRespell === respells && TYPES[type]?.[1](value)) failures.push(own);
      }
    }
    const wanted = [...new Set(options.map(wantedBy))].join(" or ");
    const [nearest] = failures.sort((one, other) => one.length - other.length);
    problems.push(...nearest ?? [`${place} should be ${wanted}; got ${shown(value)}.`]);
  }

  #target(reference) {
    const steps = reference.split("/").slice(1).map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    return steps.reduce((part, step) => part[decodeURIComponent(step)], this.root);
  }
}

/** The value, other than text, that a text spells. */
function spelledBy(value, { type }) {
  // Some people write a thousand as 1.000.
  if (typeof value !== "string" || (type === "integer" && /\.\d{3}$/.test(value.trim()))) return undefined;
  try {
    const spelled = parse(value.trim().replace(/^(True|False)$/, (word) => word.toLowerCase()));
    return typeof spelled === "string" || Math.abs(typeof spelled === "number" && spelled) === Infinity
      ? undefined
      : spelled;
  } catch {
    return undefined;
  }
}

function wantedBy(schema) {
  const choices = "const" in schema ? [schema.const] : schema.enum;
  return choices ? `one of ${shown(choices, 300)}` : TYPES[schema.type]?.[0] ?? "an object";
}

function asKey(value) {
  return shown(value, Infinity);
}

function asRegExp(pattern) {
  return new RegExp(pattern, pattern.includes("\\p{") ? "u" : "");
}

function isNearlyWhole(number) {
  return Math.abs(number - Math.round(number)) < 1e-9;
}
