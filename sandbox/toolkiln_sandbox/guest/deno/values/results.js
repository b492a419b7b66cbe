// Turns what a tool returned into plain JSON values.

import { Rejected } from "./rejected.js";

const NESTING = 64;
const ADVICE = {
  Promise: "Is an `await` missing?",
  Response: "Return `await response.json()`, or its text.",
  Error: "Throw it instead.",
};
const USUAL_ADVICE = "Return numbers, text, arrays, objects or dates.";

/** With `isExact`, only what would come back from JSON as it went in is taken. A Blob goes to `returned`. */
export function encode(result, { name = "result", isExact = false, returned = null } = {}) {
  const path = [];

  function refuse(what, advice) {
    const where = path.slice(0, 6).map((step) => `[${JSON.stringify(step)}]`).join("");
    throw new Rejected("result", `${name}${where} is ${what}. ${advice}`);
  }

  function inner(step, item) {
    if (path.push(step) > NESTING) refuse(`nested past the limit of ${NESTING} levels`, "Does it contain itself?");
    const encoded = plain(item);
    path.pop();
    return encoded;
  }

  function plain(value) {
    if (value === undefined || value === null) return null;
    if (typeof value === "boolean" || Number.isFinite(value)) return value;
    if (typeof value === "string") {
      return value.isWellFormed()
        ? value
        : refuse("text that is not valid Unicode", "Mend it, as with toWellFormed().");
    }
    if (Array.isArray(value)) return Array.from(value, (item, index) => inner(index, item));
    if (isPlain(value) && typeof value.toJSON !== "function") {
      const fields = Object.entries(value).filter(([, item]) => item !== undefined);
      return Object.fromEntries(fields.map(([key, item]) => [plain(key), inner(key, item)]));
    }
    if (isExact) refuse(`${kindOf(value)}, and the next call would find something else`, "Convert it first.");
    if (returned && value instanceof Blob) return returned.takeBlob(value);
    if (typeof value === "bigint") return JSON.rawJSON?.(String(value)) ?? Number(value);
    return plain(simpler(value, refuse));
  }

  return plain(result);
}

export function isPlain(value) {
  return value !== null && typeof value === "object" && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** One step towards a plain value. */
function simpler(value, refuse) {
  if (typeof value === "number") return Number.isNaN(value) ? null : String(value);
  if (value instanceof Date && Number.isNaN(value.getTime())) refuse("an invalid Date", "Check what it was made from.");
  if (value instanceof Uint8Array || value instanceof ArrayBuffer) return Buffer.from(value).toString("base64");
  if (typeof value.toJSON === "function" && !(value instanceof Error)) return value.toJSON();
  if (value instanceof Set || (ArrayBuffer.isView(value) && Symbol.iterator in value)) return [...value];
  if (value instanceof Map) {
    if ([...value.keys()].some((key) => key !== null && typeof key === "object")) {
      refuse("a Map with objects for keys", "Use text for its keys.");
    }
    const object = Object.fromEntries([...value].map(([key, item]) => [key, item ?? null]));
    if (Object.keys(object).length === value.size) return object;
    refuse("a Map with two keys that are the same in JSON", "Use keys of one type.");
  }
  // An instance of the tool's own class has fields. A built-in one, such as a RegExp, would come out empty.
  const tag = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (tag === "Object" && Object.keys(value).length) return { ...value };
  const advice = ADVICE[tag] ?? ADVICE[value.constructor?.name];
  const isIterable = typeof value === "object" && Symbol.iterator in value;
  refuse(`${kindOf(value)}, which JSON cannot carry`, advice ?? (isIterable ? "Wrap it in [...]." : USUAL_ADVICE));
}

function kindOf(value) {
  return typeof value === "number" ? String(value) : `of the type ${value.constructor?.name || typeof value}`;
}
